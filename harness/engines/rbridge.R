# Helpers for every engine that runs in R. They are looked up past the user's global definitions.
ours <- environment()
look_past_globals <- function() parent.env(ours) <- parent.env(globalenv())
look_past_globals()
options(warn = 1)

package_version_text <- function(package) as.character(utils::packageVersion(package))

shaped <- function(cells, shape) {
  if (anyNA(cells)) cells[is.nan(cells)] <- NA
  if (length(shape) > 1) array(cells, shape) else cells
}

as_double <- function(values) {
  storage.mode(values) <- "double"
  values
}

# What a result depends on.
files_read <- unseen_uses <- character()

# readLines(), readRDS(), read.csv() and their like all open files through these two functions.
note_file <- function(path) {
  if (!is.character(path) || length(path) != 1 || !nzchar(path)) return()
  path <- path.expand(path)
  if (!startsWith(path, "/")) path <- file.path(getwd(), path)
  if (!startsWith(path, R.home())) files_read <<- union(files_read, path)
}
for (opener in c("file", "gzfile")) {
  suppressMessages(
    trace(opener, bquote(.(note_file)(description)), print = FALSE, where = baseenv())
  )
}

# What can consult something other than a file opened as above. Other packages may do so too.
unseen <- c(
  "Sys.getenv", "list.files", "list.dirs", "dir", "Sys.glob", "file.exists", "dir.exists",
  "file.info", "file.size", "file.mtime", "normalizePath", "Sys.readlink", "system", "system2",
  "pipe", "url", "download.file", "bzfile", "xzfile", "unz", "unzip", "dyn.load", "sys.source"
)
transparent <- c(
  "base", "stats", "utils", "methods", "graphics", "grDevices", "splines", "compiler", "nimble",
  "coda", "MASS", "Matrix", "mvtnorm", "truncnorm"
)
note_code <- function(code) {
  tokens <- utils::getParseData(code)
  tokens <- tokens[tokens$terminal, ]
  text <- gsub("[\"']", "", tokens$text)
  loads <- which(text %in% c("library", "require", "requireNamespace", "loadNamespace"))
  packages <- text[c(loads + 2, which(tokens$token == "SYMBOL_PACKAGE"))]
  calls <- text[tokens$token == "SYMBOL_FUNCTION_CALL" | text != "dir"]
  found <- c(intersect(calls, unseen), setdiff(packages, transparent), grep("^(https?|ftp)://", text, value = TRUE))
  unseen_uses <<- union(unseen_uses, sprintf("its R code uses %s", found))
}

# R on Windows saved code in Windows-1252 until version 4.2.
read_code <- function(path) {
  lines <- readLines(path, warn = FALSE, encoding = "UTF-8")
  ifelse(validUTF8(lines), lines, iconv(lines, "CP1252", "UTF-8", sub = "?"))
}

# Run a user's file in the global environment, where NIMBLE looks for user-defined functions. It
# may source() its neighbours by their path from the manifest or from itself.
sourced <- character()
files_sourced <- function() sourced
source_model <- function(path) {
  source_nearby <- function(file, local = FALSE, ..., encoding, chdir = FALSE) {
    if (isTRUE(local)) local <- parent.frame()
    if (!is.character(file)) return(base::source(file, local, ...))
    note_file(file)
    if (!file.exists(file)) file <- file.path(dirname(path), file)
    lines <- read_code(file)
    code <- parse(text = lines, srcfile = srcfilecopy(file, lines), keep.source = TRUE)
    if (length(code)) note_code(code)
    sourced <<- c(sourced, normalizePath(file))
    if (chdir) {
      before <- setwd(dirname(file))
      on.exit(setwd(before))
    }
    base::source(exprs = parse(text = lines, keep.source = FALSE), local = local, echo = FALSE)
  }
  assign("source", source_nearby, envir = globalenv())
  source_nearby(path)
  NULL
}
