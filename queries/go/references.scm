(call_expression) @reference.call
; `f[T](x)` may parse as a conversion.
(type_conversion_expression) @reference.call

(composite_literal) @reference.construction

(selector_expression) @reference.member

; An embedded field.
(field_declaration !name) @reference.supertype
