//! The ways in which languages differ after lowering.
//!
//! Each front end states its [`Semantics`]. Later stages ask for one feature, never for a language.

pub struct Semantics {
    /// Variables declare their types, so a value's class is known without tracing its construction.
    pub statically_typed: bool,
    /// Any code may add an attribute to an object, methods are attributes, and bases may be mixins.
    pub open_objects: bool,
    /// A bare name may be a member of an enclosing class.
    pub implicit_this: bool,
    /// A call may be written without its receiver or its method's name: on an implicit receiver, as
    /// a property access or as an operator. Neither tokens nor the outline then show every call.
    pub implicit_calls: bool,
    /// An override takes its default arguments from the method that it overrides.
    pub inherits_defaults: bool,
    /// Iterating over a map gives its entries, not its keys.
    pub iterates_map_entries: bool,
    /// `filter` on text gives the characters that pass the test.
    pub filters_characters: bool,
    /// `+` on a collection adds its other operand as an item, unless that is a collection too.
    pub plus_adds_item: bool,
    /// A constructor that calls no other runs its base's first.
    pub implicit_super_constructor: bool,
    /// The arguments choose between methods of one name.
    pub overloads: bool,
    /// An array may be passed instead of variadic arguments.
    pub array_as_varargs: bool,
    /// Only its own file can use a private member.
    pub enforces_private: bool,
    /// A file's import name is that of its main class, which sees the rest of its package.
    pub class_per_file: bool,
    /// A file's import name is that of its directory, whose files share their top-level names.
    pub package_scope: bool,
    /// A class implements each interface whose methods it has. Its bases are embedded fields,
    /// whose members it forwards to them, and any code may assign its fields.
    pub structural_types: bool,
    /// Any call may throw. Otherwise a function exits early only where its source shows it.
    pub has_exceptions: bool,
    /// An integer literal that fits in 32 bits wraps around at that size.
    pub int32_literals: bool,
    /// A dependency injection container may construct objects, call annotated methods and supply
    /// settings.
    pub has_container: bool,
    /// `and` and `or` evaluate to one of their operands, not to a boolean.
    pub logic_gives_operand: bool,
    /// `/` always evaluates to a float, and a remainder has the divisor's sign.
    pub exact_division: bool,
    /// A map is iterated in insertion order.
    pub ordered_maps: bool,
    /// A map literal is an object whose entries are its attributes, and a pattern can read an
    /// attribute with no dot. Callbacks take the place of comprehensions.
    pub object_literals: bool,
    /// A missing argument or attribute is null, and a null that is no literal selects a default.
    pub has_undefined: bool,
    /// There is one number type.
    pub single_number_type: bool,
    /// A floating-point number whose value is whole prints as an integer.
    pub prints_whole_floats_as_integers: bool,
    /// A value whose declared type is not nullable is never null.
    pub null_safe_types: bool,
    /// An import names a file by its path, so [`Sources::import_graph`] has each file's importers.
    pub path_imports: bool,
    /// The code runs on the server, as a script.
    pub is_script: bool,
    /// The index of a list's first item.
    pub first_index: i64,
    /// Whether zero and empty text or lists are false.
    pub empty_is_false: bool,
    /// The string conversions of null, true and false.
    pub null_true_false: [&'static str; 3],
    /// The text of a null item in a joined list, unless joining one fails.
    pub joined_null: Option<&'static str>,
    /// The method that converts an object to a string.
    pub to_text: &'static str,
    /// The method by which a class overloads `+`.
    pub add_method: Option<&'static str>,
}

impl Semantics {
    /// A language with exceptions and none of the other features.
    pub const DEFAULT: Self = Self {
        statically_typed: false,
        open_objects: false,
        implicit_this: false,
        implicit_calls: false,
        inherits_defaults: false,
        iterates_map_entries: false,
        filters_characters: false,
        plus_adds_item: false,
        implicit_super_constructor: false,
        overloads: false,
        array_as_varargs: false,
        enforces_private: false,
        class_per_file: false,
        package_scope: false,
        structural_types: false,
        has_exceptions: true,
        int32_literals: false,
        has_container: false,
        logic_gives_operand: false,
        exact_division: false,
        ordered_maps: false,
        object_literals: false,
        has_undefined: false,
        single_number_type: false,
        prints_whole_floats_as_integers: false,
        null_safe_types: false,
        path_imports: false,
        is_script: false,
        first_index: 0,
        empty_is_false: false,
        null_true_false: ["null", "true", "false"],
        joined_null: None,
        to_text: "toString",
        add_method: None,
    };
}
