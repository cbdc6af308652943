; A constructor call has the syntax of a function call.
(call_expression) @reference.call
(infix_expression) @reference.call

(navigation_suffix) @reference.member
(callable_reference) @reference.member

(delegation_specifier) @reference.supertype
