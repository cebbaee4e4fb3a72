# Helpers for every engine that runs in R. They are looked up past the user's global definitions.
ours <- environment()
look_past_globals <- function() parent.env(ours) <- parent.env(globalenv())
look_past_globals()
options(warn = 1)

package_version_text <- function(package) as.character(utils::packageVersion(package))

shaped <- function(cells, shape) {
  cells[is.nan(cells)] <- NA
  if (length(shape) > 1) array(cells, shape) else cells
}

as_double <- function(values) {
  storage.mode(values) <- "double"
  values
}

# source(), readRDS(), read.csv() and their like all open files through these two functions.
opened <- new.env()
note_file <- function(path) {
  if (is.character(path) && length(path) == 1 && nzchar(path) && file.exists(path)) {
    opened[[normalizePath(path)]] <- TRUE
  }
}
for (opener in c("file", "gzfile")) {
  suppressMessages(
    trace(opener, bquote(.(note_file)(description)), print = FALSE, where = baseenv())
  )
}
files_read <- function() {
  paths <- ls(opened, all.names = TRUE)
  paths[!startsWith(paths, normalizePath(R.home()))]
}

# Run a user's file in the global environment, where NIMBLE looks for user-defined functions. It
# may source() its neighbours by their path from the manifest or from itself.
source_model <- function(path) {
  source_nearby <- function(file, ...) {
    if (is.character(file) && !file.exists(file)) file <- file.path(dirname(path), file)
    base::source(file, ...)
  }
  assign("source", source_nearby, envir = globalenv())
  base::source(path, encoding = "UTF-8")
  NULL
}
