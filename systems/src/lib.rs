//! Tepui's lowering and optimisation passes, and the schedules that run them.
