# Builds, compiles and runs a user's NIMBLE model. `state` holds it between calls.
suppressMessages(library(nimble))
look_past_globals()
nimbleOptions(
  verbose = FALSE, MCMCprogressBar = FALSE, precleanCompilation = FALSE,
  disallow_multivariate_argument_expressions = FALSE
)
state <- new.env()

fail <- function(...) stop(..., call. = FALSE)
users <- function(name) get0(name, envir = globalenv(), inherits = FALSE)
variable_of <- function(nodes) sub("\\[.*", "", nodes)
shape_of <- function(name) with(state$model$getVarInfo(name), as.numeric(maxs[seq_len(nDim)]))

read_code_block <- function(path, bugs) {
  if (nzchar(bugs)) return(str2lang(gsub("}", "};", sub("model", "", bugs), fixed = TRUE)))
  source_model(path)
  blocks <- Filter(function(value) inherits(value, "{"), as.list(globalenv()))
  if (length(blocks) != 1) fail(path, " must define one nimbleCode object, not ", length(blocks))
  blocks[[1]]
}

# The variables on the left of any of these operators, or looped over for "for".
declared <- function(code, operators) {
  if (!is.call(code)) return(character())
  here <- if (deparse(code[[1]])[1] %in% operators) all.vars(code[[2]])[1]
  unique(c(here, unlist(lapply(as.list(code)[-1], declared, operators))))
}

# The variables that others depend on.
parents <- function(code) {
  if (!is.call(code)) return(character())
  if (deparse(code[[1]])[1] %in% c("~", "<-")) return(c(all.vars(code[[2]])[-1], all.vars(code[[3]])))
  unlist(lapply(as.list(code)[-1], parents))
}

# The variables that are indexed by any of these.
indexed_by <- function(code, names) {
  if (!is.call(code)) return(character())
  parts <- as.list(code)[-1]
  indices <- if (identical(code[[1]], quote(`[`))) all.vars(as.call(c(quote(c), parts[-1])))
  here <- if (any(indices %in% names)) all.vars(code)[1]
  unique(c(here, unlist(lapply(parts[nzchar(as.character(parts))], indexed_by, names))))
}

# What the R file defines for the model: numbers that it only reads, and `constants` and `data`.
own_values <- function(code) {
  loose <- mget(setdiff(all.vars(code), declared(code, c("~", "<-", "for"))), globalenv(), ifnotfound = list(NULL))
  lists <- Filter(is.list, list(users("constants"), users("data")))
  found <- Reduce(utils::modifyList, lapply(lists, as.list), loose)
  lapply(Filter(function(value) is.numeric(value) || is.logical(value), found), as_double)
}

build_model <- function(path, bugs, data, lookalikes) {
  code <- read_code_block(path, bugs)
  add_classics(code)
  optional <- c(declared(code, "for"), intersect(declared(code, "~"), parents(code)))
  data <- lapply(c(data, lookalikes[setdiff(names(lookalikes), optional)]), as_double)
  own <- own_values(code)
  data <- state$data <- c(data, own[setdiff(names(own), names(data))])
  used <- all.vars(code)
  computed <- setdiff(declared(code, c("<-", "for")), declared(code, "~"))
  given <- data[setdiff(intersect(names(data), used), computed)]
  nodes <- declared(code, c("~", "<-"))
  absent <- setdiff(used, c(nodes, declared(code, "for"), names(given), names(starting_values())))
  observed <- names(given) %in% declared(code, "~")
  # NIMBLE lets no node index a constant, but it may index a variable that has only a value.
  table <- !observed & names(given) %in% indexed_by(code, setdiff(nodes, declared(code, "for")))
  # It takes a constant of length 1 for a scalar, and then refuses to index it.
  short <- !observed & lengths(given) == 1 & names(given) %in% declared(code, "[")
  given[short] <- lapply(given[short], function(value) if (is.array(value)) value else c(value, NA))
  dimensions <- as.list(users("dimensions"))
  # A fixed name makes the generated C++ the same every time, so that ccache knows it.
  model <- state$model <- withCallingHandlers(
    nimbleModel(
      code, constants = given[!observed & !table], data = given[observed], inits = given[table],
      dimensions = dimensions[names(dimensions) %in% setdiff(used, names(given))],
      name = "model", calculate = FALSE, check = FALSE, userEnv = globalenv()
    ),
    error = function(error) require_data(path, Filter(Negate(is_r_constant), absent), data)
  )
  require_data(path, intersect(absent, model$getVarNames()), data)
  state$given <- given
  free <- free_nodes(includePredictive = FALSE)
  list(shapes = sapply(model$getVarNames(), shape_of, simplify = FALSE), parameters = unique(variable_of(free)))
}

is_r_constant <- function(name) is.numeric(get0(name, globalenv()))

# A vector that is only partly observed is among them.
free_nodes <- function(...) {
  model <- state$model
  nodes <- model$getNodeNames(stochOnly = TRUE, ...)
  partly <- names(Filter(anyNA, state$given))
  mixed <- model$isData(nodes) & variable_of(nodes) %in% partly
  mixed[mixed] <- vapply(nodes[mixed], function(node) anyNA(eval(str2lang(node), state$given)), NA)
  nodes[!model$isData(nodes) | mixed]
}

require_data <- function(path, absent, data) {
  if (length(absent)) {
    fail(path, " uses '", absent[1], "', which is not in the data (", toString(names(data)), ").")
  }
}

compile_mcmc <- function(monitors, waic, configured, folder) {
  set.seed(1)
  start(state$model, 1)
  conf <- configureMCMC(state$model, monitors = monitors, enableWAIC = waic, print = FALSE)
  if (configured && is.function(users("configure"))) users("configure")(conf)
  built <- tryCatch(
    compileNimble(state$model, buildMCMC(conf), dirName = folder, projectName = "harness"),
    SHLIBCreationError = function(error) {
      printErrors()
      fail("NIMBLE's C++ did not compile. The compiler's text is in the log.")
    }
  )
  state$compiled_model <- built[[1]]
  state$mcmc <- built[[2]]
  unique(sub("^conjugate.*", "conjugate", vapply(conf$getSamplers(), function(s) s$name, "")))
}

run_chain <- function(seed, first, warmup, iterations, thin) {
  set.seed(seed)
  start(state$compiled_model, 1)
  mcmc <- state$mcmc
  seconds <- system.time(
    mcmc$run(warmup, nburnin = warmup, thin = thin, resetWAIC = first), gcFirst = FALSE
  )
  mcmc$run(iterations, reset = FALSE, resetMV = TRUE, resetWAIC = FALSE)
  draws <- as.matrix(mcmc$mvSamples)
  list(draws = draws, columns = colnames(draws), warmup_seconds = seconds[["elapsed"]])
}

waic <- function() state$mcmc$getWAIC()$WAIC
