//! The hook counts on a shim only where the command will meet one, and `check` says where it will not.
