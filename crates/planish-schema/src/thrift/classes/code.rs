//! Follows the straight-line code of an initialiser, to see what it would build.
//!
//! Nothing is run: a call is only noted, with its arguments. There are no jumps, so it ends.

use std::collections::HashMap;

use cafebabe::ClassFile;
use cafebabe::bytecode::Opcode;
use cafebabe::constant_pool::{LiteralConstant, Loadable, MemberRef};

use super::file::code_of;
use super::signature::{parameter_count, simple_name};

#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Integer(i64),
    Double(f64),
    Text(&'a str),
    /// A class, and one of its static fields.
    Static(&'a str, &'a str),
    /// A position in [`Effects::objects`].
    Object(usize),
    This,
    Unknown,
}

pub(super) struct Object<'a> {
    pub class: &'a str,
    /// Those of its constructor.
    pub arguments: Vec<Value<'a>>,
    /// The methods called on it since.
    pub calls: Vec<(&'a str, Vec<Value<'a>>)>,
}

/// What a method does.
#[derive(Default)]
pub(super) struct Effects<'a> {
    /// In the order of their making.
    pub objects: Vec<Object<'a>>,
    /// What it stores in the fields of `this`.
    pub fields: HashMap<&'a str, Value<'a>>,
}

impl<'a> Effects<'a> {
    /// Those of the method `name` that takes no arguments.
    pub fn of(class: &'a ClassFile<'_>, name: &str) -> Result<Self, String> {
        let mut methods = class.methods.iter();
        let method = methods.find(|it| it.name == name && it.descriptor.parameters.is_empty());
        let code = method.and_then(code_of).and_then(|code| code.bytecode.as_ref());
        let code = code.ok_or_else(|| format!("it has no `{name}` method"))?;
        let mut frame = Frame::default();
        frame.locals.insert(0, Value::This);
        for (offset, opcode) in &code.opcodes {
            frame.step(opcode).ok_or_else(|| {
                format!("its `{name}` has code that Thrift does not generate, at byte {offset}")
            })?;
        }
        Ok(frame.effects)
    }

    /// The arguments of each `new` of a class with this simple name.
    pub fn constructions(&self, class: &str) -> impl Iterator<Item = &[Value<'a>]> {
        let made = self.objects.iter().filter(move |object| simple_name(object.class) == class);
        made.map(|object| object.arguments.as_slice())
    }
}

#[derive(Default)]
struct Frame<'a> {
    stack: Vec<Value<'a>>,
    locals: HashMap<u16, Value<'a>>,
    effects: Effects<'a>,
}

impl<'a> Frame<'a> {
    fn step(&mut self, opcode: &'a Opcode<'a>) -> Option<()> {
        let pushed = match opcode {
            Opcode::Nop | Opcode::Return | Opcode::Checkcast(_) => None,
            Opcode::Dup => Some(*self.stack.last()?),
            Opcode::Aload(slot) => Some(*self.locals.get(slot)?),
            Opcode::Astore(slot) => {
                self.locals.insert(*slot, self.stack.pop()?);
                None
            }
            Opcode::Pop | Opcode::Putstatic(_) => self.pop(1).map(|_| None)?,
            Opcode::Aastore => self.pop(3).map(|_| None)?,
            Opcode::Anewarray(_) => self.pop(1).map(|_| Some(Value::Unknown))?,
            Opcode::New(class) => Some(self.make(class)),
            Opcode::Getstatic(field) => Some(Value::Static(&field.class_name, name(field))),
            Opcode::Getfield(field) => match self.stack.pop()? {
                Value::This => Some(*self.effects.fields.get(name(field))?),
                _ => return None,
            },
            Opcode::Putfield(field) => {
                let [Value::This, value] = self.pop(2)?[..] else { return None };
                self.effects.fields.insert(name(field), value);
                None
            }
            Opcode::Invokestatic(method) => self.call_static(method)?,
            Opcode::Invokespecial(method)
            | Opcode::Invokevirtual(method)
            | Opcode::Invokeinterface(method, _) => self.call(method)?,
            Opcode::Invokedynamic(site) => {
                self.pop(parameter_count(&site.name_and_type.descriptor)?)?;
                Some(Value::Unknown)
            }
            _ => Some(constant(opcode)?),
        };
        self.stack.extend(pushed);
        Some(())
    }

    /// The inner `None` is the result of a `void` method.
    fn call_static(&mut self, method: &'a MemberRef<'a>) -> Option<Option<Value<'a>>> {
        let arguments = self.pop(parameter_count(&method.name_and_type.descriptor)?)?;
        Some(match (name(method), &arguments[..]) {
            // These only change how Java holds a value.
            ("valueOf" | "wrap" | "fromString" | "findByValue", &[value]) => Some(value),
            ("noneOf", _) => Some(self.make(&method.class_name)),
            _ => result(method),
        })
    }

    fn call(&mut self, method: &'a MemberRef<'a>) -> Option<Option<Value<'a>>> {
        let arguments = self.pop(parameter_count(&method.name_and_type.descriptor)?)?;
        match (self.stack.pop()?, name(method)) {
            (text @ Value::Text(_), "getBytes") => return Some(Some(text)),
            (Value::Object(id), "<init>") => self.effects.objects[id].arguments = arguments,
            (Value::Object(id), name) => self.effects.objects[id].calls.push((name, arguments)),
            _ => {}
        }
        Some(result(method))
    }

    fn make(&mut self, class: &'a str) -> Value<'a> {
        self.effects.objects.push(Object { class, arguments: Vec::new(), calls: Vec::new() });
        Value::Object(self.effects.objects.len() - 1)
    }

    fn pop(&mut self, count: usize) -> Option<Vec<Value<'a>>> {
        Some(self.stack.split_off(self.stack.len().checked_sub(count)?))
    }
}

fn name<'a>(member: &'a MemberRef<'a>) -> &'a str {
    &member.name_and_type.name
}

fn result<'a>(method: &MemberRef) -> Option<Value<'a>> {
    (!method.name_and_type.descriptor.ends_with(")V")).then_some(Value::Unknown)
}

fn constant<'a>(opcode: &'a Opcode<'a>) -> Option<Value<'a>> {
    Some(match opcode {
        Opcode::AconstNull => Value::Unknown,
        Opcode::IconstM1 => Value::Integer(-1),
        Opcode::Iconst0 | Opcode::Lconst0 => Value::Integer(0),
        Opcode::Iconst1 | Opcode::Lconst1 => Value::Integer(1),
        Opcode::Iconst2 => Value::Integer(2),
        Opcode::Iconst3 => Value::Integer(3),
        Opcode::Iconst4 => Value::Integer(4),
        Opcode::Iconst5 => Value::Integer(5),
        Opcode::Dconst0 => Value::Double(0.0),
        Opcode::Dconst1 => Value::Double(1.0),
        Opcode::Bipush(number) => Value::Integer((*number).into()),
        Opcode::Sipush(number) => Value::Integer((*number).into()),
        Opcode::Ldc(loaded) | Opcode::LdcW(loaded) | Opcode::Ldc2W(loaded) => match loaded {
            Loadable::LiteralConstant(literal) => match literal {
                LiteralConstant::Integer(number) => Value::Integer((*number).into()),
                LiteralConstant::Long(number) => Value::Integer(*number),
                LiteralConstant::Double(number) => Value::Double(*number),
                LiteralConstant::String(text) => Value::Text(text),
                LiteralConstant::Float(_) | LiteralConstant::StringBytes(_) => Value::Unknown,
            },
            _ => Value::Unknown,
        },
        _ => return None,
    })
}
