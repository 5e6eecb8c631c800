//! Turns frames into stacks, and remembers both stacks and names so that each is read once.

use super::{Call, Function, Stack, Worth, hash};
use crate::rules::Marks;
use crate::{Map, Rules, Set, words};
use foldhash::fast::FixedState;
use std::hash::{BuildHasher, Hasher};
use std::sync::Arc;
use thread_model::syntax::{cpp, java};
use thread_model::{Frame, Language};

/// Keeps each distinct stack and name once.
#[derive(Debug, Default)]
pub(crate) struct Interner {
    /// Each stack under the hash of its frames or, if that is taken, the next free number.
    stacks: Map<u64, Arc<Stack>>,
    functions: Map<Arc<str>, Known>,
    places: Places,
}

/// A function, and where it was last seen. As a rule that is where it is next.
#[derive(Debug)]
struct Known {
    function: Arc<Function>,
    last: Place,
}

/// The module and file of a call.
#[derive(Debug, Clone, Default)]
struct Place {
    module: Option<(Arc<str>, Marks)>,
    file: Option<Arc<str>>,
}

#[derive(Debug, Default)]
struct Places {
    modules: Map<Arc<str>, Marks>,
    files: Set<Arc<str>>,
}

impl Interner {
    pub(crate) fn stack(&mut self, frames: &[Frame<'_>], rules: &Rules) -> Arc<Stack> {
        let mut key = key(frames);
        while let Some(stack) = self.stacks.get(&key) {
            if stack.calls.len() == frames.len()
                && stack.calls.iter().zip(frames).all(|(call, frame)| call.is(frame))
            {
                return Arc::clone(stack);
            }
            key = key.wrapping_add(1);
        }
        let calls = frames.iter().map(|frame| self.call(frame, rules)).collect();
        let stack = Arc::new(Stack::new(calls, rules));
        self.stacks.insert(key, Arc::clone(&stack));
        stack
    }

    #[inline]
    fn call(&mut self, frame: &Frame<'_>, rules: &Rules) -> Call {
        let Some(name) = frame.function.as_deref() else {
            let mut place = Place::default();
            self.places.update(&mut place, frame, rules);
            return Call::new(None, place, frame);
        };
        let known = match self.functions.get_mut(name) {
            Some(known) => known,
            None => {
                let function = Arc::new(Function::new(name, frame.language, rules));
                let entry = self.functions.entry(Arc::clone(&function.name));
                entry.or_insert(Known { function, last: Place::default() })
            }
        };
        self.places.update(&mut known.last, frame, rules);
        Call::new(Some(Arc::clone(&known.function)), known.last.clone(), frame)
    }
}

fn key(frames: &[Frame<'_>]) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    for frame in frames {
        hasher.write(frame.function.as_deref().unwrap_or_default().as_bytes());
        hasher.write_u64(frame.address.or(frame.module_offset).map_or(0, |address| address.0));
        hasher.write_u32(frame.line.unwrap_or_default());
    }
    hasher.finish()
}

impl Places {
    /// Makes `place` that of `frame`.
    #[inline]
    fn update(&mut self, place: &mut Place, frame: &Frame<'_>, rules: &Rules) {
        if place.module.as_ref().map(|(name, _)| &**name) != frame.module.as_deref() {
            place.module = frame.module.as_deref().map(|name| self.module(name, rules));
        }
        if place.file.as_deref() != frame.file.as_deref() {
            place.file = frame.file.as_deref().map(|name| self.file(name));
        }
    }

    fn module(&mut self, name: &str, rules: &Rules) -> (Arc<str>, Marks) {
        if let Some((name, marks)) = self.modules.get_key_value(name) {
            return (Arc::clone(name), *marks);
        }
        let (name, marks) = (Arc::<str>::from(name), rules.match_module(words::file_name(name)));
        self.modules.insert(Arc::clone(&name), marks);
        (name, marks)
    }

    fn file(&mut self, name: &str) -> Arc<str> {
        self.files.get(name).cloned().unwrap_or_else(|| {
            let name = Arc::<str>::from(name);
            self.files.insert(Arc::clone(&name));
            name
        })
    }
}

impl Function {
    fn new(name: &str, language: Language, rules: &Rules) -> Self {
        let plain = match language {
            Language::Native => cpp::without_templates(name),
            Language::Java | Language::JavaNative => java::without_generated_numbers(name),
        };
        let (patterns, marks) = rules.match_function(&plain);
        let (place, role) = (hash([&plain].into_iter()), rules.match_role(&patterns));
        Self { name: name.into(), plain: plain.into(), place, patterns, role, marks }
    }
}

impl Call {
    #[inline(always)]
    fn new(function: Option<Arc<Function>>, place: Place, frame: &Frame<'_>) -> Self {
        let mut marks = function.as_ref().map_or_else(Marks::default, |function| function.marks);
        match &place.module {
            Some((_, module)) if frame.language == Language::Native => marks = marks.and(*module),
            // Code with neither name nor module is the JIT's, or a stray word on the stack.
            None if function.is_none() => marks.plumbing = true,
            _ => {}
        }
        Self {
            function,
            module: place.module.map(|(name, _)| name),
            file: place.file,
            line: frame.line,
            address: frame.address,
            module_offset: frame.module_offset,
            language: frame.language,
            trust: frame.trust,
            marks,
        }
    }

    /// Equal for calls at the same place, even in processes with other addresses.
    fn place(&self) -> (u64, Option<u32>) {
        let unnamed = || {
            // Where an unnamed call has no offset its address must do, but generated code moves.
            let address =
                self.address.filter(|_| self.module_offset.is_none() && !self.is_plumbing());
            hash([(self.module.as_deref(), self.module_offset, address)].into_iter())
        };
        (self.function.as_ref().map_or_else(unnamed, |function| function.place), self.line)
    }
}

impl Stack {
    fn new(calls: Box<[Call]>, rules: &Rules) -> Self {
        let place = hash(calls.iter().map(Call::place));
        let marks = calls.iter().fold(Marks::default(), |marks, call| marks.and(call.marks));
        Self { reading: rules.read(&calls), worth: Worth::of(&calls), calls, marks, place }
    }
}
