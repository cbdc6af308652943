//! Library functions that convert an object to a map of its declared fields.

/// Whether a library function of this name returns a map whose keys are the fields of a class.
pub fn is_record_conversion(name: &str) -> bool {
    matches!(
        name,
        // The standard library, Pydantic and marshmallow.
        "asdict" | "_asdict" | "vars" | "model_dump" | "dump"
        // Hutool, Commons BeanUtils and Spring's `HashMapper`.
        | "beanToMap" | "describe" | "toHash"
    )
}
