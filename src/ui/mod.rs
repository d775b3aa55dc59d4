//! The event loop, keymap, screens, widgets and themes.
