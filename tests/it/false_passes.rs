//! Broken apps that must not get past the browser check.
