//! Reactor and RxJava publishers, which do nothing until they are subscribed to, and the containers
//! that share their operators.

/// Whether calling `method` on a publisher subscribes to it.
pub fn is_subscribing_method(method: &str) -> bool {
    matches!(
        method,
        "subscribe"
            | "subscribeWith"
            | "blockingFirst"
            | "blockingLast"
            | "blockingForEach"
            | "blockingIterable"
            | "forEach"
            // These pass the publisher to a function, which may subscribe.
            | "as"
            | "to"
            | "block"
            | "blockOptional"
            | "blockFirst"
            | "blockLast"
            | "blockingAwait"
            | "blockingGet"
            | "blockingSubscribe"
            | "toCompletionStage"
            | "toFuture"
            | "toIterable"
            | "toStream"
            // The terminal operators of a Kotlin flow.
            | "collect" | "first" | "firstOrNull" | "single" | "toList" | "toSet"
    ) || method.starts_with("await")
        || method.ends_with("AndAwait")
}

/// Whether `method` takes a `Consumer` or a `Runnable`, so that a publisher which the callback
/// returns is discarded.
pub fn discards_callback_result(method: &str) -> bool {
    method.starts_with("doOn")
        || matches!(
            method,
            "doFinally"
                | "doFirst"
                | "doAfterTerminate"
                | "subscribe"
                | "fromRunnable"
                | "forEach"
                | "ifPresent"
                | "thenAccept"
                | "thenRun"
        )
}

/// Whether `name` is a container type of at most one item, or a method that returns or requires one.
pub fn implies_single_item(name: &str) -> bool {
    matches!(name, "Optional" | "Mono" | "Single" | "Maybe" | "findFirst" | "findAny" | "ifPresent")
}

/// Whether `method` returns a container of the type that it is called on.
pub fn keeps_container_type(method: &str) -> bool {
    matches!(method, "of" | "ofNullable" | "just" | "justOrEmpty" | "map" | "flatMap" | "filter")
}
