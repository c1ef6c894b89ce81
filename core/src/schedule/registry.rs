//! What a schedule knows about a system.

use bevy_ecs::prelude::*;
use bevy_ecs::system::BoxedSystem;
use serde::de::DeserializeOwned;

use crate::{Class, Progress, Result, invalid};

/// A system that has been given its options.
pub type Pass = BoxedSystem<(), Progress>;

/// Options as a schedule spells them.
pub type Options = toml::Table;

/// A row of a crate's list of systems, which [`systems!`](crate::systems) makes.
#[derive(Clone, Copy, Debug)]
pub struct SystemInfo {
    pub name: &'static str,
    pub summary: &'static str,
    /// It is skipped unless the shader or a function has one of these classes. With none, it always runs.
    pub classes: Class,
    pub build: fn(&Options) -> Result<Pass>,
}

/// A function that returns [`Progress`]. If it has options, its first parameter is an `InMut` of their struct.
pub trait IntoPass<Marker> {
    fn into_pass(self, options: &Options) -> Result<Pass>;
}

impl<M, F: IntoSystem<(), Progress, M>> IntoPass<(M,)> for F {
    fn into_pass(self, options: &Options) -> Result<Pass> {
        match options.keys().next() {
            Some(option) => Err(invalid!("unknown field `{option}`, there are no options")),
            None => Ok(Box::new(IntoSystem::into_system(self))),
        }
    }
}

impl<M, T, F> IntoPass<(M, T)> for F
where
    T: DeserializeOwned + Send + Sync + 'static,
    F: IntoSystem<InMut<'static, T>, Progress, M>,
{
    fn into_pass(self, options: &Options) -> Result<Pass> {
        let options: T = options.clone().try_into().map_err(|error| invalid!("{}", error.message().trim_end()))?;
        Ok(Box::new(self.with_input(options)))
    }
}

/// Lists systems, one a line: `module::function [CLASSES] "summary";`. The function's name is the system's.
#[macro_export]
macro_rules! systems {
    ($($module:ident::$name:ident [$($class:ident)*] $summary:literal;)*) => {
        const { &[$($crate::schedule::SystemInfo {
            name: stringify!($name),
            summary: $summary,
            classes: $crate::Class::empty()$(.union($crate::Class::$class))*,
            build: |options| $crate::schedule::IntoPass::into_pass($module::$name, options),
        }),*] }
    };
}

/// The name of a component or a resource, and its type. bevy keeps names only with a feature that is for debugging.
pub type TableName = (&'static str, fn() -> std::any::TypeId);

/// Lists the tables that a crate defines, each as `module::Type`, for the report of a profile.
#[macro_export]
macro_rules! tables {
    ($($module:ident::$name:ident),* $(,)?) => {
        &[$((stringify!($name), std::any::TypeId::of::<$module::$name>)),*]
    };
}
