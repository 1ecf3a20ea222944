//! A host's own tools, known or not, are judged by their names and arguments.
