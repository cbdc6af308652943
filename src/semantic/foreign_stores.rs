//! Finds the assignments to a global or a field in any file, where a package spans several files.
//!
//! The interpreter joins their values. Tokens select the files, and name resolution confirms each.

use super::{ClassRef, Project, StaticType, Unit, Usage};
use crate::ir::{Expr, Store};

impl<'p> Project<'p> {
    /// Returns the assignments, in any file, to the global `name` that `home` declares.
    pub fn list_global_stores(&self, home: &'p Unit, name: &str) -> Vec<(&'p Unit, &'p Store)> {
        let declared = self.resolve_global(home, name);
        let mut stores = self.list_stores_named(home, name, false);
        stores.retain(|&(unit, store)| {
            declared
                == match store.object.map(|object| &unit[object].expr) {
                    None => self.resolve_global(unit, name),
                    Some(Expr::Import(package)) => {
                        Some(self.resolve_import(&format!("{package}.{name}"), unit))
                    }
                    Some(_) => return false,
                }
        });
        stores
    }

    /// Returns the assignments to the field `name` of `owner` that are outside its own methods.
    /// Those to an object that the same function constructs are recorded on that object instead.
    pub fn list_foreign_stores(
        &self,
        owner: ClassRef<'p>,
        name: &str,
    ) -> Vec<(&'p Unit, &'p Store)> {
        let mut stores = self.list_stores_named(owner.unit, name, owner.is_member_private(name));
        stores.retain(|&(unit, store)| {
            let Some(object) = store.object else { return false };
            let StaticType::Instance(class) = self.infer_type(unit, object) else { return false };
            let is_covered = match unit[unit.find_initial_value(object)].expr {
                Expr::Call(call) => matches!(unit[unit[call].callee].expr, Expr::Type(_)),
                Expr::This => true,
                _ => false,
            };
            match class == owner {
                true => !is_covered,
                false => class.find_field(name).is_none() && self.is_subclass_of(class, owner),
            }
        });
        stores
    }

    fn list_stores_named(
        &self,
        home: &'p Unit,
        name: &str,
        is_private: bool,
    ) -> Vec<(&'p Unit, &'p Store)> {
        let mut files = self.files.select_files(Usage::Assignment, name).to_vec();
        files.retain(|&file| {
            self.files.has_same_platform(file, home.file)
                && (!is_private || self.files.directories.are_siblings(file, home.file))
        });
        let units = self.files.load_units(&files).into_iter();
        units.flat_map(|unit| unit.find_stores(name).map(move |store| (unit, store))).collect()
    }
}
