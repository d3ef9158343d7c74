//! Changing and removing models, and choosing the default.
