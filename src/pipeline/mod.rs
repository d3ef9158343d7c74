//! Takes a draft through the checks to a version, and to the preview or the site. It knows no model.
