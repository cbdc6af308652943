//! The intermediate representation to which every language is lowered.
//!
//! The front ends build one [`Module`] for each file; the semantic layer reads its declarations and
//! the interpreter evaluates its expressions. A module is in SSA form: reading a local variable
//! yields the expression last assigned to it, or a merge such as [`Expr::Select`]. Control flow
//! remains only as the order of calls and their guards. An expression refers only to earlier
//! expressions, or to a [`LoopVariable::entry`].

mod accessors;
mod code;
mod intrinsic;
mod loops;
mod platform;
mod types;
mod value_kinds;

pub use accessors::*;
pub use code::*;
pub use intrinsic::*;
pub use loops::*;
pub use platform::Platform;
pub use types::Type;
pub use value_kinds::*;

use rustc_hash::FxHashMap;

use crate::source::{FileId, Span};

pub type Name = Box<str>;

/// The name of every constructor.
pub const CONSTRUCTOR: &str = "<init>";

/// The name of the keyword-only parameter, after all others, that holds an extension's receiver.
pub const EXTENSION_RECEIVER: &str = "this";

/// The name of a static field whose value has the static methods that its class lacks.
pub const STATIC_DELEGATE: &str = "<delegate>";

/// The name of the [`Annotation`] that holds the keyword arguments of a class header.
pub const CLASS_KEYWORDS: &str = "<keywords>";

/// The method that stands for an assignment to the field that its keyword argument names.
pub const FIELD_ASSIGNMENT: &str = "<assign>";

/// The name of a type argument that admits every type.
pub const ANY_TYPE: &str = "any";

/// The methods that subscripts and operators call, whose names are not written in the source.
pub const OPERATOR_METHODS: [&str; 6] =
    ["__getitem__", "__setitem__", "__delitem__", "__contains__", "__or__", "__iadd__"];

/// Returns the name of the attribute of a call that is its result at `index`. The call's own value
/// is its first result, so index 0 stands for what it writes through a pointer.
pub fn format_result_name(index: usize) -> String {
    format!("<result {index}>")
}

/// The inverse of [`format_result_name`].
pub fn parse_result_index(attribute: &str) -> Option<usize> {
    attribute.strip_prefix("<result ")?.strip_suffix('>')?.parse().ok()
}

/// Where imports name files by path, a module's default export is the global that has this prefix
/// before the module's name. Importers need not contain any name of it.
pub const DEFAULT_EXPORT_PREFIX: &str = "<default>";

impl FunctionId {
    /// The top-level code of a file. A script's parameters are `KEYS` and `ARGV`.
    pub const TOP: Self = Self(0);
}

/// A lowered file. It dereferences to its [`Code`].
#[derive(Debug)]
pub struct Module {
    pub file: FileId,
    pub code: Code,
    /// The functions whose bodies are not in `code`, in source order.
    pub deferred_functions: Vec<DeferredFunction>,
    /// The final value of each top-level name: an import, a class, a function or a variable.
    pub globals: FxHashMap<Name, ExprId>,
    /// Dotted names whose members are all in scope, the file's own package included.
    pub wildcards: Vec<Name>,
    /// Each comment that starts with `redislint:`, and the statement that it covers.
    pub directives: Vec<(Span, Option<Span>)>,
    /// Why the file was not lowered in full, such as "syntax error at line 3".
    pub problem: Option<String>,
}

impl std::ops::Deref for Module {
    type Target = Code;

    fn deref(&self) -> &Code {
        &self.code
    }
}

impl std::ops::DerefMut for Module {
    fn deref_mut(&mut self) -> &mut Code {
        &mut self.code
    }
}

/// A function whose body is parsed and lowered on demand. The body declares no class.
#[derive(Debug)]
pub struct DeferredFunction {
    pub id: FunctionId,
    /// The text that is parsed for the body, which starts in the header.
    pub span: Span,
    /// The end of `span` in which each name of the lowered body is written, apart from
    /// [`OPERATOR_METHODS`] and the methods that lowering calls on standard values.
    pub names_span: Span,
    /// The type that each type parameter in scope stands for, innermost last.
    pub type_parameters: Vec<Type>,
    pub features: BodyFeatures,
}

/// What a body that has not been parsed may contain.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BodyFeatures {
    /// An [`Expr::This`] or an [`Expr::Super`].
    pub has_receiver: bool,
    /// A call of the class of an object, such as `type(self)()`.
    pub has_class_lookup: bool,
    pub has_import: bool,
    pub has_finally: bool,
}

#[derive(Debug)]
pub struct Node {
    pub expr: Expr,
    pub span: Span,
    /// The function in whose frame it is evaluated.
    pub function: FunctionId,
}

#[derive(Debug)]
pub enum Expr {
    /// A string, bytes or character literal, with escapes decoded.
    Text(Name),
    Int(i64),
    Float(f64),
    Bool(bool),
    Null,
    /// A run-time value that cannot contain literal text of the program: a caught exception, a
    /// loop counter, the result of a type test.
    Opaque,
    /// A construct that lowering does not model and whose value may contain literal text.
    Unsupported,
    /// An expression that is nested deeper than the limit.
    LimitExceeded,
    /// A name that is not a local variable: a global, a built-in, or a member of an enclosing
    /// class.
    Name(Name),
    /// An absolute dotted name of a module, class or member.
    Import(Name),
    /// A type used as a value: the callee of `new`, `X.class`, or the value of a type alias.
    Type(Box<Type>),
    Param(FunctionId, usize),
    /// The receiver of the nearest enclosing method; in a class method, the class.
    This,
    /// The receiver, with members looked up from the bases of the enclosing class.
    Super,
    /// A variable's definition, which names the value and may declare its type. A cast has no name.
    Local {
        name: Option<Name>,
        declared: Option<Box<Type>>,
        value: ExprId,
    },
    Attr(ExprId, Name),
    /// Subscripts are calls too: `__getitem__`, `__setitem__`, `__delitem__`, `__contains__`.
    Call(CallId),
    /// A function, a lambda, or the method of an anonymous class that has just one.
    Function(FunctionId),
    Class(ClassId),
    /// An enum constant. `text` is its string conversion; `None` means its name.
    Member {
        name: Name,
        value: ExprId,
        text: Option<ExprId>,
    },
    /// The concatenation of its parts' string conversions: an f-string, or Lua's `..`.
    Concat(Vec<ExprId>),
    /// `a + b + c`, left to right: numbers add, text and lists join.
    Sum(Vec<ExprId>),
    Binary(Operator, ExprId, ExprId),
    Not(ExprId),
    /// A conditional expression, or a variable after an `if`.
    Select {
        condition: ExprId,
        then: ExprId,
        otherwise: ExprId,
    },
    /// A merge without conditions: a variable after a `try` or a `switch`.
    Phi(Vec<ExprId>),
    /// A list, tuple, set or array.
    List(Vec<Argument>),
    /// A list of unknown length with items of this value: what a generator yields.
    Each(ExprId),
    /// A comprehension: an item for each value of an [`Expr::Element`] that meets the condition.
    Mapped {
        element: ExprId,
        item: ExprId,
        condition: Option<ExprId>,
    },
    /// A dictionary; an entry with no key spreads another dictionary.
    Map(Vec<(Option<ExprId>, ExprId)>),
    /// An item of a collection: a loop variable.
    Element(ExprId),
    /// A variable after a call, or a chain of calls, that mutates it. The innermost
    /// receiver of `call` is `before`, or else `before` is an argument, which the callee may change.
    Mutated {
        before: ExprId,
        call: CallId,
    },
    /// A variable that a loop assigns: its value before the loop, and after one iteration.
    LoopPhi {
        before: ExprId,
        after: ExprId,
        /// The [`Expr::Element`] that a for-each loop starts with.
        element: Option<ExprId>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Subtract,
    Multiply,
    Divide,
    /// Divides, and rounds down.
    FloorDivide,
    /// The remainder of numbers, or printf formatting of text.
    Percent,
    /// Also `is`.
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// Evaluates to the operand that determines the result.
    And,
    Or,
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub keyword: Option<Name>,
    pub spread: Spread,
    pub value: ExprId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    No,
    Items,
    Keywords,
}

#[derive(Debug)]
pub struct Call {
    /// `this(..)` and `super(..)` call the attribute [`CONSTRUCTOR`] of `This` and `Super`.
    pub callee: ExprId,
    pub lookup: CalleeLookup,
    /// Its last argument is a lambda for the callee's last parameter, whichever others are omitted.
    pub has_trailing_lambda: bool,
    pub arguments: Vec<Argument>,
    /// The [`Expr::Call`] that is this call's value.
    pub expr: ExprId,
    /// The name of the method, function or class.
    pub name_span: Span,
    pub guard: Option<GuardId>,
    /// The innermost enclosing loop in its own function.
    pub enclosing_loop: Option<LoopKind>,
    pub region: Region,
    /// How it may mutate its receiver.
    pub mutation: Option<Mutation>,
    /// Its result is closed by a `with` or a try-with-resources.
    pub managed: bool,
    /// Its result is the operand of `await`, directly or through a local variable.
    pub is_awaited: bool,
    /// It is an expression statement, possibly under `await`, so its result is unused.
    pub is_discarded: bool,
}

/// What else than [`Call::callee`] a call's name may denote, depending on the types of its receivers.
#[derive(Debug)]
pub enum CalleeLookup {
    Direct,
    /// The callee is an attribute, or else the extension that this [`Expr::Name`] denotes.
    MemberOrExtension(ExprId),
    /// A bare name: an attribute of each implicit receiver and an [`Expr::Name`], by precedence.
    ImplicitReceivers(Box<[ExprId]>),
}

impl CalleeLookup {
    pub fn list_candidates(&self) -> &[ExprId] {
        match self {
            Self::Direct => &[],
            Self::MemberOrExtension(name) => std::slice::from_ref(name),
            Self::ImplicitReceivers(candidates) => candidates,
        }
    }
}

impl Call {
    pub fn get_change(&self) -> Option<Change> {
        match self.mutation? {
            Mutation::Change(change) => Some(change),
            Mutation::InsertionOrSetter | Mutation::MethodCall => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mutation {
    /// An expression statement such as `append`, `put` or a setter, whose method name determines
    /// the effect.
    InsertionOrSetter,
    /// A removal, replacement or reordering, if the receiver is a collection or a string builder.
    Change(Change),
    /// Any other expression statement on a local variable, which matters only if that holds an
    /// object of the project.
    MethodCall,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopKind {
    /// A for-each loop or a comprehension, over this collection.
    Over(ExprId),
    /// A loop with a counter.
    Counted,
    While,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    Plain,
    Try,
    Handler,
    Finally,
}

/// The expressions of a `try` statement, which include those of the lambdas inside it.
#[derive(Debug)]
pub struct TryStatement {
    /// The body and the handlers.
    pub protected: std::ops::Range<ExprId>,
    /// Empty if there is no `finally` block.
    pub finally: std::ops::Range<ExprId>,
}

/// A condition under which code runs. Guards form a tree within each function.
#[derive(Debug)]
pub struct Guard {
    pub parent: Option<GuardId>,
    /// [`Expr::Opaque`] for an exception handler.
    pub condition: ExprId,
    pub holds: bool,
    /// The guarded code follows the `if`, whose other branch exits in this way.
    pub after_exit: Option<Exit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// Also `break` and `continue`.
    Return,
    Throw,
}

/// An assignment to something other than a local.
#[derive(Debug)]
pub struct Store {
    /// `None` for a bare name: a field of an enclosing class, or a global.
    pub object: Option<ExprId>,
    pub name: Name,
    pub value: ExprId,
    pub function: FunctionId,
    pub guard: Option<GuardId>,
}

#[derive(Clone, Debug)]
pub struct Function {
    /// Empty for a lambda and for top-level code.
    pub name: Name,
    pub name_span: Span,
    pub kind: FunctionKind,
    /// The class that it is a member of.
    pub class: Option<ClassId>,
    /// The lexically enclosing function; `None` only for top-level code.
    pub parent: Option<FunctionId>,
    /// Without the receiver.
    pub params: Vec<Parameter>,
    pub return_type: Option<Type>,
    /// Its results after the first, where a function can have several.
    pub later_result_types: Vec<Option<Type>>,
    pub annotations: Vec<Annotation>,
    /// The calls that apply its decorators to it, apart from those that `kind` expresses.
    pub decorated: Option<ExprId>,
    /// For a lambda written as an argument: the call, and the argument's index.
    pub passed_to: Option<(CallId, usize)>,
    /// It has no body, or one that only passes or raises.
    pub is_abstract: bool,
    /// It is declared with `async def`.
    pub is_async: bool,
    pub is_private: bool,
    /// The compiler or a library generates it: a Lombok accessor, a data class's constructor.
    pub is_generated: bool,
}

/// What a function's statements give. It is apart from [`Function`], which needs only the header.
#[derive(Debug, Default)]
pub struct Body {
    /// A generator returns an [`Expr::Each`] of what it yields; a context manager, the thing itself.
    pub returns: Vec<(Option<GuardId>, ExprId)>,
    pub later_returns: Vec<LaterReturn>,
    /// Its `return` statements, with or without a value, in source order.
    pub exits: Vec<ExitPoint>,
    /// Only for the parameters whose objects it may mutate.
    pub parameter_states: Vec<ParameterState>,
}

/// What one `return` statement gives for a result after the first.
#[derive(Clone, Copy, Debug)]
pub struct LaterReturn {
    /// Into [`Function::later_result_types`].
    pub index: usize,
    pub guard: Option<GuardId>,
    pub value: ExprId,
}

/// The position of a `return` statement among its function's calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExitPoint {
    pub guard: Option<GuardId>,
    /// Calls with a lower id precede the `return`. No call may have this id.
    pub next_call: CallId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    /// Has no receiver of its own: a plain function, a static method, a lambda.
    Plain,
    Method,
    ClassMethod,
    Property,
    /// Holds the initialisers of a class's fields and its initialiser blocks.
    ClassBody,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: Name,
    pub declared: Option<Type>,
    pub default: Option<ExprId>,
    /// Whether it collects the remaining positional or keyword arguments.
    pub collects: Spread,
    pub keyword_only: bool,
    pub annotations: Vec<Annotation>,
}

#[derive(Debug)]
pub struct Class {
    /// Empty for an anonymous class.
    pub name: Name,
    pub name_span: Span,
    pub kind: ClassKind,
    pub outer: Option<ClassId>,
    /// Its [`FunctionKind::ClassBody`].
    pub body: FunctionId,
    /// In declaration order, which is that of a [`Type`]'s arguments.
    pub type_parameters: Vec<Name>,
    /// The superclass first, then interfaces.
    pub bases: Vec<Type>,
    pub fields: Vec<Field>,
    pub methods: Vec<FunctionId>,
    pub nested: Vec<ClassId>,
    pub annotations: Vec<Annotation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassKind {
    Concrete,
    /// Also an interface.
    Abstract,
    Enum,
    /// Its elements are fields, whose values are their defaults.
    Annotation,
    /// Its name denotes its only instance.
    Singleton,
    /// Holds a file's top-level functions and variables, whose users need not name it.
    Facade,
    /// Holds the methods that one file adds to the class of this name in another file.
    Part,
    /// Its instances are values of its only base, such as text, to which it adds methods.
    Newtype,
}

#[derive(Debug)]
pub struct Field {
    pub name: Name,
    pub name_span: Span,
    pub declared: Option<Type>,
    pub value: Option<ExprId>,
    pub is_static: bool,
    pub is_final: bool,
    pub is_private: bool,
    pub annotations: Vec<Annotation>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Annotation {
    /// As it is written, possibly dotted.
    pub name: Name,
    pub span: Span,
    /// A lone argument is named `value`.
    pub arguments: Vec<(Name, ExprId)>,
    /// Annotations among its arguments, each with the argument's name.
    pub nested: Vec<(Name, Annotation)>,
}

impl Annotation {
    pub fn get_simple_name(&self) -> &str {
        get_last_segment(&self.name)
    }

    pub fn get_argument(&self, name: &str) -> Option<ExprId> {
        self.arguments.iter().find(|(keyword, _)| &**keyword == name).map(|&(_, value)| value)
    }
}

pub fn get_last_segment(dotted: &str) -> &str {
    &dotted[dotted.bytes().rposition(|byte| byte == b'.').map_or(0, |dot| dot + 1)..]
}
