//! The packages for which a model or an intrinsic stands, even if their source is available.
//!
//! `session` leaves them out of the configured libraries. Their source would replace what the model
//! knows, such as the command of a client's method, with code that cannot be evaluated.

use std::sync::LazyLock;

use super::delegates::DELEGATES;
use super::redis;
use crate::discovery::LibraryModels;
use crate::source::is_within;

pub const LIBRARY_MODELS: LibraryModels = LibraryModels {
    is_modelled_name,
    is_auto_configuration: |entry_name| entry_name.starts_with("META-INF/spring"),
};

/// Frameworks and utilities. The tables in `clients/` add the clients and the delegated libraries.
const PACKAGES: &str = "
    java javax jakarta lombok reactor io.reactivex org.aspectj org.slf4j org.springframework
    org.apache.commons com.google.common com.google.gson com.fasterxml.jackson tools.jackson
    com.alibaba.fastjson com.alibaba.fastjson2 com.baomidou.mybatisplus cn.hutool
    attr attrs decouple django dotenv environ environs fastapi flask kombu pkg_resources pydantic
    pydantic_settings sqlalchemy starlette toml tomli typing_extensions werkzeug yaml";

/// The number of segments that identify a Java library, as in `org.crazycake.shiro`.
const JAVA_PACKAGE_DEPTH: usize = 3;

static MODELLED_PACKAGES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let clients = redis::iter_clients().flat_map(redis::get_packages).copied();
    let delegates = DELEGATES.iter().flat_map(|delegate| &delegate.names).map(String::as_str);
    let get_package = |name: &str| {
        let is_java = matches!(name.split('.').next(), Some("cn" | "com" | "io" | "net" | "org"));
        let depth = if is_java { JAVA_PACKAGE_DEPTH } else { 1 };
        name.split('.').take(depth).collect::<Vec<_>>().join(".")
    };
    let mut packages: Vec<_> = clients.chain(delegates).map(get_package).collect();
    packages.extend(PACKAGES.split_ascii_whitespace().map(String::from));
    packages.sort_unstable();
    packages.dedup();
    packages
});

/// Whether the qualified `name` is in a modelled package.
pub fn is_modelled_name(name: &str) -> bool {
    MODELLED_PACKAGES.iter().any(|package| is_within(name, package))
}
