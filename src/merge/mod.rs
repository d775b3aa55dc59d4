//! Pure functions: three inputs to conflicts, suggestions and problems; decisions to bytes.
