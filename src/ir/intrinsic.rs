//! The operations to which the front ends' library tables map standard library functions.
//!
//! The interpreter implements each operation once, for every language.

use super::{Kind, PlaceholderFormat, TimeUnit};

/// What a library function does. The receiver of a method counts as its first argument.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Intrinsic {
    /// Gives its first argument: `requireNonNull`, `stream`.
    Identity,
    /// What an optional or a provider holds: `orElseThrow`, `getIfAvailable`.
    Unwrap,
    /// Gives a changed copy of its first argument: `sorted`, `reversed`.
    Changed(Change),
    /// Changes its first argument: `Collections.sort`, `random.shuffle`.
    InPlace(Change),
    /// Text, and optionally the character set of its bytes: `encode`, `getBytes`.
    Encode,
    /// Bytes, and optionally their character set: `decode`.
    Decode,
    /// An operation on text, or on a list where it says so.
    Text(TextOperation),
    /// An operation on the items of a collection.
    Sequence(SequenceOperation),
    /// The character with a code: `chr`, a conversion to `char`.
    Character,
    /// Gives its last argument: `cast(T, x)`, a serializer's `serialize(x)`.
    Last,
    /// Gives its first argument as text: `str`, `toString`, `String.valueOf`.
    ToText,
    /// Gives its first argument as a whole number: `int`, `Long.parseLong`.
    ToNumber,
    /// Gives its first argument, rounded or without its sign: `round`, `Math.abs`.
    Round(Rounding),

    /// Gives its first argument as a floating-point number: `float`, a conversion to `double`.
    ToFloat,
    /// Joins all its arguments as text: `concat`, `StringUtils.join(a, b, c)`.
    Concat,
    /// Like [`Self::Concat`], with a space between two arguments of which neither is text.
    Print,
    /// A format string, then its arguments.
    Format(FormatStyle),
    /// A separator, then a list or several items.
    Join,
    /// A list, then a separator.
    JoinList,
    Lower,
    Upper,
    /// Strips white space, or the characters of its second argument, from the chosen ends.
    Trim {
        start: bool,
        end: bool,
    },
    /// Text, what to find, what to put there, and optionally how many times.
    Replace,
    /// A test of its first argument: null or empty gives `when_empty`, anything else the opposite.
    IsEmpty {
        when_empty: bool,
    },
    /// A test of its first argument: null gives `when_null`, anything else the opposite.
    IsNull {
        when_null: bool,
    },
    Equals,
    StartsWith,
    EndsWith,
    /// Text, and what may be in it.
    Contains,
    /// The first of its arguments that is neither null nor empty, or else the last: `defaultIfBlank`.
    OrElse,
    /// The first argument unless it is null, else the second: `orElse`, `requireNonNullElse`.
    OrElseIfNull,
    /// The first argument unless it is null, else the result of calling the second.
    OrElseGet,
    /// Any one of its arguments: `min`, `max`.
    AnyOf,
    /// A list of its arguments: `List.of`, `Arrays.asList`.
    ListOf,
    /// A list with the items of its argument, if it has one: `list`, `new ArrayList<>`.
    ListFrom,
    /// A set of its arguments: `Set.of`.
    SetOf,
    /// A set with the items of its argument, if it has one: `set`, `new HashSet<>`.
    SetFrom,
    /// The entries of two maps, or the items of two sets: `|`.
    Union,
    /// The entries of all its arguments. For a repeated key, the argument at this side decides.
    Merge(Side),
    /// A map of its keyword arguments, of keys and values in turn, or a copy of another.
    MapOf,
    /// A mutable reference, as a list of one item: its argument, or else null.
    NewReference,
    /// A text builder, with its argument if that is text: `new StringBuilder`.
    NewBuilder,
    /// A text builder that puts a separator between items, with an optional prefix and suffix.
    NewJoiner,
    /// Adds an item to a list or a builder, at an index if that comes first.
    Append,
    /// Adds an item at the start of a list.
    Prepend,
    /// Adds at an index: `insert(0, x)`.
    Insert,
    /// Adds all the items of a list or the entries of a map.
    Extend,
    /// Sets an entry of a map.
    Put,
    /// Sets an entry of a map, unless it has one.
    PutIfAbsent,
    /// An item by index or key, with an optional default: `get`, `__getitem__`, `getOrDefault`.
    Item,
    /// A map, a key, and a function that gives the value of a missing entry: `computeIfAbsent`.
    ItemOrCompute,
    /// A copy of a data object, with the fields that keyword arguments name replaced.
    CopyWith,
    /// Some item of a collection: `next`, `pop`, `findFirst`.
    AnyItem,
    Keys,
    Values,
    /// A map's entries, each a list of a key and a value.
    Entries,
    /// What a loop takes from a map, or from a list, whose keys are its indexes.
    Iterate(CollectionView),
    /// A copy of a list or of text, with the other arguments at its end.
    Appended,
    /// Lists of the items of each argument, side by side.
    Zip,
    /// Lists of an index and an item.
    Enumerate,
    /// A collection and a function, in either order; gives the list of results.
    MapItems,
    /// A collection and a function that is called with its items: `forEach`, `filter`.
    VisitItems,
    /// Calls the function among its first arguments with those after it, or with the keywords
    /// `args` and `kwargs`: `apply`, `Depends`, a task's `delay`, an executor's `submit`.
    Invoke,
    /// The same, with the arguments in a list: `apply_async`.
    InvokeWithList,
    /// A value, and a function that is called with it. Gives the value or the function's result.
    Apply {
        returns_receiver: bool,
    },
    /// The item at this index of a value that is destructured.
    Component(u8),
    /// The size of a list or of text.
    Length,
    /// A stream, and what gathers its items into a list, a map or text.
    Collect,
    /// Compares a duration with zero.
    Sign(super::Operator),
    /// A value, and a class or several.
    IsInstance,
    /// Not a function but a named piece of text: `StringPool.COLON`.
    Constant(&'static str),
    /// Not a function but a named integer.
    NumberConstant(i64),
    /// Gives an instance of the class that it is passed: `find_service`, `getUtility`.
    ServiceLookup,
    /// Copies the items of its first argument into its third: `System.arraycopy`.
    CopyItems,
    /// The fields of a data class or of its instance, each with a `name`.
    DataFields,
    /// A function with some arguments given: `functools.partial`.
    Partial,
    /// An object, an attribute's name, and an optional default: `getattr`.
    Attribute,
    /// The class of its argument: `getClass`, `type`.
    ClassOf,
    /// A class's name, with its package if `qualified`.
    ClassName {
        qualified: bool,
    },
    /// The module in which a class or function is defined.
    ModuleName,
    /// A setting's name and an optional default: `os.getenv`, `System.getProperty`.
    Setting,
    /// The value of a variable that each request or task sets for itself, or else the argument.
    ContextValue,
    /// The text of the project file that its arguments name: `open`, `new ClassPathResource`.
    File,
    /// A duration: its one argument in this many milliseconds, or keywords such as `hours=`.
    Duration {
        millis: i64,
    },
    /// Not a function but a named duration: `time.Second`.
    DurationConstant {
        micros: i64,
    },
    /// A number in a known unit: `toMillis`, `total_seconds`, `time.time`, `currentTimeMillis`.
    Time(TimeUnit),
    /// A random number.
    Random,
    /// Run-time text of a known format: a UUID, a digest, a formatted date, serialized data.
    RunTime(PlaceholderFormat),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CollectionView {
    Keys,
    Values,
    Entries,
}

impl From<CollectionView> for Intrinsic {
    fn from(view: CollectionView) -> Self {
        match view {
            CollectionView::Keys => Self::Keys,
            CollectionView::Values => Self::Values,
            CollectionView::Entries => Self::Entries,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Down,
    Up,
    Nearest,
    Magnitude,
}

/// One end of a text or a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Start,
    End,
}

/// The first argument is the text; each variant's comment lists the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextOperation {
    /// A start, an optional end and an optional step, negative from the end. Also on a list.
    Slice,
    /// Two bounds in either order, of which a negative one is 0. The second is optional.
    Substring,
    /// How many characters to keep at this side.
    Keep(Side),
    /// A prefix or suffix to remove if it is there.
    RemoveAffix(Side),
    /// A prefix or suffix to add unless it is there.
    EnsureAffix(Side),
    /// Text whose every occurrence is removed.
    Remove,
    /// A regular expression, and the replacement for each match.
    ReplaceMatches,
    /// A regular expression, and the replacement for its first match.
    ReplaceFirstMatch,
    /// A separator, and optionally the maximum number of splits, counted from this side.
    Split(Side),
    /// A regular expression, and optionally the maximum number of items. Without that, trailing
    /// empty items are dropped.
    SplitAtMatches,
    /// A separator, searched for from this side. Gives the text before it, itself, and the text after it.
    Partition(Side),
    /// A separator, searched for from this side. Without a match, gives the whole text.
    Before(Side),
    /// A separator, searched for from this side. Without a match, gives empty text.
    After(Side),
    /// The same, but without a match, gives the whole text.
    AfterOrWhole(Side),
    /// Text to search for from this side. Without a match, gives -1.
    IndexOf(Side),
    /// A width, and optionally the character that is added at this side.
    Pad(Side),
    /// A width, to which zeros are added after any sign.
    ZeroFill,
    /// A count.
    Repeat,
    Reverse,
    UpperFirst,
    LowerFirst,
    /// Converts the first character to upper case, and the others to lower case.
    Capitalize,
}

/// Unless a variant's comment says otherwise, the first argument is the collection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SequenceOperation {
    /// An end, or a start, an end and an optional step. Gives the integers of that range.
    Range,
    /// Any number of collections. Gives the items of all.
    Chain,
    /// Gives the items of its items.
    Flatten,
    /// A function that gives a collection for each item. Gives the items of all.
    FlatMap,
    /// A function, then a collection of argument lists. Gives the results.
    StarMap,
    /// Any number of collections. Gives a list for each combination of their items.
    Product,
    /// Gives lists of consecutive items.
    Chunks,
    /// An optional initial value and a function; or a function, the collection and an initial value.
    Reduce,
    Distinct,
    /// How many items to drop.
    Skip,
    /// How many items to keep.
    Limit,
    /// An end, or a start and an end: `islice`.
    Window,
    /// Gives the item at this side of a pair or a list.
    Pick(Side),
}

/// A change to a collection or a text builder that does more than add to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Clear,
    Reverse,
    /// Sorts in the natural order, unless an argument gives another.
    Sort,
    /// Removes what is at an index or a key, or else the last item.
    RemoveAt,
    /// Removes the first item that equals the argument.
    Remove,
    /// Either of those two, by whether the argument is a number.
    RemoveItemOrIndex,
    /// Replaces the item at an index.
    Set,
    /// Replaces the item of a reference by the last argument.
    Assign,
    /// The same, but the earlier item may stay, or be the call's result.
    MayAssign,
    /// Keeps the text before an index.
    Truncate,
    /// Removes the text between two indexes, and puts any third argument there.
    Splice,
    /// Drops or moves items in some other way.
    Rearrange,
    /// Puts other items or text in the place of any.
    Rewrite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FormatStyle {
    /// `%s`, `%1$s`, `%(name)s`.
    Printf,
    /// [`Self::Printf`], and the arguments that no field takes are appended.
    Console,
    /// `%s`, `%v`, `%[1]d`. The arguments that no field takes are appended.
    Verbs,
    /// `{}`, `{0}`, `{name}`, with `{{` for a brace.
    Braces,
    /// `{0}`, with single quotes for escaping.
    MessageFormat,
    /// Only `{}`, or `{name}` with a map; every other brace is text.
    Placeholders,
    /// `$name` and `${name}`.
    Dollar,
}

/// A piece of a format string.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FormatPiece {
    Text(String),
    Field {
        argument: FormatArgument,
        /// The field pads, converts or indexes, so a constant does not appear as it is.
        altered: bool,
        /// What the conversion guarantees, such as digits for `%d`.
        format: PlaceholderFormat,
        /// `None` if the field has an option that is not modelled.
        specification: Option<FieldSpecification>,
    },
}

/// How a format field renders its argument.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FieldSpecification {
    /// Attributes and subscripts that select a part of the argument: `{user.id}`, `{row[0]}`.
    pub accessors: Vec<FieldAccessor>,
    /// The type character, such as `d`; `r` for a representation in source syntax.
    pub conversion: Option<char>,
    pub width: usize,
    pub precision: Option<usize>,
    /// The padding character, if it is not a space.
    pub fill: Option<char>,
    /// The side that is padded, if the field overrides the default for the argument's type.
    pub padded_side: Option<Side>,
    /// Numbers are padded with zeros after the sign.
    pub is_zero_padded: bool,
    /// The locale determines how a number's digits are grouped.
    pub is_localized: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FieldAccessor {
    Attribute(String),
    Item(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FormatArgument {
    /// From 0.
    Position(usize),
    Keyword(String),
}

/// What a standard type tells about its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StandardType {
    pub kind: Kind,
    pub format: PlaceholderFormat,
    /// An assignment to a variable of this type converts a number to this representation.
    pub representation: Option<Representation>,
}

/// Determines how a number is computed with and printed. An operation has the greater
/// representation of its operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Representation {
    /// A UTF-16 code unit, which prints as its character.
    Character,
    /// Wraps around at 32 bits.
    Int32,
    /// Does not overflow within the range of exact values.
    Integer,
    /// An integer or a floating-point number. A whole value prints as an integer.
    #[default]
    Unknown,
    Float32,
    Float,
}
