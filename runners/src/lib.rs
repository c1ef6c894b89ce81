//! Executes shaders compiled by Tepui.
