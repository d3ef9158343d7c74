//! Pulls and pushes that must lose nobody's work.
