# What an R script finds changed around it: its files, packages, seeds and processes.
nothing <- function(...) invisible()

# `mode` is "r", "w" or "a", as for the view's `locate`.
located <- function(paths, mode) {
  if (!is.character(paths) || isTRUE(script$locating)) return(paths)
  script$locating <- TRUE
  on.exit(script$locating <- FALSE)
  vapply(paths, USE.NAMES = FALSE, FUN.VALUE = "", function(path) {
    if (is.na(path) || path %in% c("", "stdin") || grepl("^\\w+://", path) || startsWith(path, R.home())) return(path)
    if (mode != "w" && nzchar(why <- script$ask$spoilt(path))) unavailable(why)
    script$ask$locate(path.expand(path), mode)
  })
}

# A connection with no mode yet may be opened for either.
mode_of <- function(open) if (grepl("^r[tb]?$", open)) "r" else if (startsWith(open, "w")) "w" else "a"

# Have these functions use the view. Each of `...` gives the mode in which that argument is used.
redirect <- function(package, functions, ...) {
  change <- function(argument, mode) bquote(if (!missing(.(argument))) .(argument) <- .(located)(.(argument), .(mode)))
  changes <- as.call(c(quote(`{`), unname(Map(change, lapply(...names(), as.name), list(...)))))
  for (name in functions) {
    suppressMessages(trace(name, changes, print = FALSE, where = if (package == "base") baseenv() else globalenv()))
  }
}

attach_package <- function(name) {
  if (paste0("package:", name) %in% search()) return(TRUE)
  if (!is.null(stand_ins[[name]])) {
    base::library(if (name == "doParallel") "foreach" else "coda", character.only = TRUE)
    attach(stand_ins[[name]], name = paste0("package:", name), warn.conflicts = FALSE)
  } else if (!base::require(name, character.only = TRUE, quietly = TRUE)) {
    return(FALSE)
  }
  if (length(patches[[name]])) attach(patches[[name]], name = paste("patches for", name), warn.conflicts = FALSE)
  detach("overrides")
  attach(overrides, name = "overrides", warn.conflicts = FALSE) # in front again
  TRUE
}

missing_package <- function(name) sprintf("The package %s could not be installed from conda-forge.", name)

package_loader <- function(failure) function(package, ..., character.only = FALSE) {
  name <- if (character.only) package else as.character(substitute(package))
  if (!attach_package(name)) failure(missing_package(name))
  invisible(TRUE) # so that a script does not try to install it
}

exported <- function(pkg, name) {
  package <- as.character(substitute(pkg))
  name <- as.character(substitute(name))
  found <- c(stand_ins[[package]], patches[[package]], if (package %in% c("base", "utils")) overrides)[[name]]
  if (!is.null(found)) return(found)
  if (!base::requireNamespace(package, quietly = TRUE)) stop(missing_package(package), call. = FALSE)
  tryCatch(getExportedValue(package, name), error = function(e) get(name, asNamespace(package)))
}

note_random_numbers <- function() {
  script$drew <- isTRUE(script$drew) || !identical(script$seed, globalenv()$.Random.seed)
}

# These are attached, where `rm(list = ls())` cannot reach them.
overrides <- list(
  library = package_loader(function(why) stop(why, call. = FALSE)),
  require = package_loader(function(why) script$ask$fail(script$frame$place, why)),
  `::` = exported, `:::` = exported,
  install.packages = nothing, update.packages = nothing, View = nothing,
  `?` = nothing, help = nothing, vignette = nothing, file.show = nothing, browseURL = nothing,
  x11 = nothing, X11 = nothing, windows = nothing, quartz = nothing, dev.new = nothing,
  setwd = function(dir) base::setwd(script$ask$folder(path.expand(dir))),
  source = function(file, local = FALSE, ..., chdir = FALSE) {
    if (isTRUE(local)) local <- parent.frame()
    if (!is.character(file) || grepl("^\\w+://", file)) return(base::source(file, local, ...))
    if (!file.exists(path <- located(file, "r"))) stop("There is no file ", file, ".", call. = FALSE)
    if (chdir) {
      before <- base::setwd(script$ask$folder(dirname(path)))
      on.exit(base::setwd(before))
    }
    run_file(path, if (is.environment(local)) local else globalenv())
  },
  commandArgs = function(trailingOnly = FALSE) {
    c(if (!trailingOnly) c("R", paste0("--file=", located(script$path, "r")), "--args"), script$arguments)
  },
  set.seed = function(seed, ...) {
    note_random_numbers()
    base::set.seed(seed + script$salt, ...)
    script$seed <- globalenv()$.Random.seed
  }
)
overrides$q <- overrides$quit <- function(...) signalCondition(structure(class = c("quitting", "condition"), list()))

# A fit in another process would be lost, so a cluster is this process.
serially <- function(apply) {
  function(cl = NULL, X, fun, ..., FUN = fun, x, chunk.size) apply(if (missing(X)) x else X, FUN, ...)
}
in_parallel <- list(
  makeCluster = function(spec = 1, ...) vector("list", if (is.numeric(spec)) spec else length(spec)),
  stopCluster = nothing, clusterSetRNGStream = nothing,
  clusterExport = function(cl, varlist, envir = globalenv()) {
    list2env(mget(varlist, envir, inherits = TRUE), globalenv())
  },
  clusterEvalQ = function(cl, expr) list(eval(substitute(expr), globalenv())),
  clusterCall = function(cl, fun, ...) list(fun(...)),
  parLapply = serially(lapply), parLapplyLB = serially(lapply), parSapply = serially(sapply),
  clusterApply = serially(lapply),
  mclapply = function(X, FUN, ..., mc.cores, mc.set.seed, mc.preschedule) lapply(X, FUN, ...)
)
in_parallel$makePSOCKcluster <- in_parallel$makeForkCluster <- in_parallel$makeCluster

surround <- function() {
  transparent <<- c(transparent, names(stand_ins), "brms", "parallel", "ggplot2", "dplyr", "tidyr", "bayesplot")
  options(device = function(...) grDevices::pdf(NULL))
  redirect("base", c("file", "gzfile", "bzfile", "xzfile"), description = bquote(.(mode_of)(open)))
  redirect("base", "unlink", x = "w")
  redirect("base", "dir.create", path = "w")
  redirect("base", "file.rename", from = "a", to = "w")
  redirect("base", "file.copy", from = "r", to = "a")
  redirect("grDevices", "pdf", file = "w")
  redirect("grDevices", c("png", "jpeg", "tiff", "svg"), filename = "w")
  overrides$file.remove <<- function(...) base::file.remove(located(c(...), "a"))
  overrides$file.create <<- function(..., showWarnings) base::file.create(located(c(...), "w"))
  attach(overrides, name = "overrides", warn.conflicts = FALSE)
  if ("package:nimble" %in% search()) attach(patches$nimble, name = "patches for nimble", warn.conflicts = FALSE)
}
