(call_expression) @reference.call
(new_expression) @reference.construction
(member_expression) @reference.member
(subscript_expression) @reference.member
; Destructuring reads a member.
(shorthand_property_identifier_pattern) @reference.member
(pair_pattern) @reference.member
(extends_clause) @reference.supertype
