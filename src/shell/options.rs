//! Reads the options of everyday programs loosely. The guarded tools have exact tables in `shims/` instead.

use bstr::ByteSlice;

use super::Value;

/// Options by name, each with its value. That of a switch is empty.
#[derive(Default)]
pub struct Options(Vec<(String, Value)>);

impl Options {
    /// The options that `args` begins with, and the words after them. `valued` are those that take a value.
    pub fn leading<'a>(valued: &[&str], mut args: &'a [Value]) -> (Self, &'a [Value]) {
        let mut options = Self::default();
        while let [word, rest @ ..] = args
            && (word.beginning().starts_with(b"-") || word == "+o")
        {
            args = rest;
            if word == "--" {
                break;
            }
            if let Some(name) = options.add(word, valued) {
                options.0.push((name, args.split_off_first().cloned().unwrap_or_default()));
            }
        }
        (options, args)
    }

    /// The options and the operands of a program that takes options anywhere before a `--`.
    pub fn anywhere(valued: &[&str], args: &[Value]) -> (Self, Vec<Value>) {
        let (mut rest, last) = args.split_at(args.iter().position(|arg| arg == "--").unwrap_or(args.len()));
        let (mut options, mut operands) = (Self::default(), Vec::new());
        while !rest.is_empty() {
            let (more, mut after) = Self::leading(valued, rest);
            options.0.extend(more.0);
            operands.extend(after.split_off_first().cloned());
            rest = after;
        }
        operands.extend(last.iter().skip(1).cloned());
        (options, operands)
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.value(names).is_some()
    }

    /// That of the last of them.
    pub fn value(&self, names: &[&str]) -> Option<&Value> {
        self.values(names).pop()
    }

    pub fn values(&self, names: &[&str]) -> Vec<&Value> {
        self.0.iter().filter(|(name, _)| names.contains(&&**name)).map(|(_, value)| value).collect()
    }

    /// Adds the options in one word. Returns the name of the last instead, if its value is the next word.
    fn add(&mut self, word: &Value, valued: &[&str]) -> Option<String> {
        let text = word.beginning().to_str_lossy();
        if word.known().is_some() && valued.contains(&&*text) {
            return Some(text.into());
        }
        if text.starts_with("--") || word == "-" {
            let (name, value) = word.split_once(b'=').unwrap_or((word.beginning(), Value::default()));
            self.0.push((name.to_str_lossy().into(), value));
            return None;
        }
        for (at, letter) in word.beginning().iter().enumerate().skip(1) {
            let name = format!("-{}", char::from(*letter));
            if !valued.contains(&&*name) {
                self.0.push((name, Value::default()));
            } else if word.after(at + 1).is_empty() {
                return Some(name);
            } else {
                self.0.push((name, word.after(at + 1)));
                break;
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::Unknown;

    #[test]
    fn a_value_may_be_attached_apart_or_unknown() {
        let mut args = ["a", "-xvf", "b", "--mode=c", "-C"].map(Value::from);
        args[4] = Value::from("-C").followed_by(Unknown::Anything);
        let (options, operands) = Options::anywhere(&["-f", "-C"], &args);
        let value = |name| options.value(&[name]).unwrap().to_string();
        assert_eq!([value("-v"), value("-f"), value("--mode"), value("-C")], ["", "b", "c", "…"]);
        assert_eq!(operands, [Value::from("a")]);
    }
}
