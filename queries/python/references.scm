; A construction has the syntax of a call, and a decorator is called with the definition.
(call) @reference.call
(decorator) @reference.call

(attribute) @reference.member

(class_definition superclasses: (argument_list (_) @reference.supertype))
; `class Store(with_metaclass(Meta, Base))`
(class_definition
  superclasses: (argument_list (call arguments: (argument_list (_) @reference.supertype))))
