# Builds, compiles and runs a user's NIMBLE model. `state` holds it between calls.
suppressMessages(library(nimble))
look_past_globals()
nimbleOptions(verbose = FALSE, MCMCprogressBar = FALSE, precleanCompilation = FALSE)
state <- new.env()

fail <- function(...) stop(..., call. = FALSE)
users <- function(name) get0(name, envir = globalenv(), inherits = FALSE)
variable_of <- function(nodes) sub("\\[.*", "", nodes)

read_model <- function(path, data) {
  if (!any(grepl("nimbleCode", read_code(path)))) {
    copy <- tempfile(fileext = ".bug")
    writeLines(read_code(path), copy)
    return(readBUGSmodel(copy, data, useInits = FALSE, returnComponents = TRUE))
  }
  source_model(path)
  blocks <- Filter(function(value) inherits(value, "{"), as.list(globalenv()))
  if (length(blocks) != 1) fail(path, " must define one nimbleCode object, not ", length(blocks))
  list(code = blocks[[1]], data = data, dims = as.list(users("dimensions")))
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

build_model <- function(path, data, lookalikes, inits) {
  data <- lapply(data, as_double)
  parts <- read_model(path, data)
  optional <- c(declared(parts$code, "for"), intersect(declared(parts$code, "~"), parents(parts$code)))
  needed <- lapply(lookalikes[setdiff(names(lookalikes), optional)], as_double)
  parts$data <- c(parts$data, needed)
  state$data <- c(data, needed)
  state$inits <- inits
  used <- all.vars(parts$code)
  computed <- setdiff(declared(parts$code, c("<-", "for")), declared(parts$code, "~"))
  given <- parts$data[setdiff(intersect(names(parts$data), used), computed)]
  defined <- c(declared(parts$code, c("~", "<-", "for")), names(given), names(starting_values()))
  absent <- Filter(function(name) !is.numeric(get0(name, globalenv())), setdiff(used, defined))
  observed <- names(given) %in% declared(parts$code, "~")
  # NIMBLE takes a constant of length 1 for a scalar, and then refuses to index it.
  short <- !observed & lengths(given) == 1 & names(given) %in% declared(parts$code, "[")
  given[short] <- lapply(given[short], function(value) if (is.array(value)) value else c(value, NA))
  # A fixed name makes the generated C++ the same every time, so that ccache knows it.
  model <- state$model <- withCallingHandlers(
    nimbleModel(
      parts$code, constants = given[!observed], data = given[observed], name = "model",
      dimensions = parts$dims[names(parts$dims) %in% setdiff(used, names(given))],
      calculate = FALSE, check = FALSE, userEnv = globalenv()
    ),
    error = function(error) require_data(path, absent, data)
  )
  require_data(path, intersect(absent, model$getVarNames()), data)
  free <- model$getNodeNames(stochOnly = TRUE, includeData = FALSE, includePredictive = FALSE)
  list(variables = model$getVarNames(), parameters = unique(variable_of(free)))
}

require_data <- function(path, absent, data) {
  if (length(absent)) {
    fail(path, " uses '", absent[1], "', which is not in the data (", toString(names(data)), ").")
  }
}

starting_values <- function() {
  inits <- users("inits")
  if (is.function(inits)) inits <- if (length(formals(inits))) inits(state$data) else inits()
  if (length(inits) && is.null(names(inits))) inits <- inits[[sample.int(length(inits), 1)]]
  utils::modifyList(as.list(inits), state$inits)
}

# Vague priors give absurd starts, so top-level nodes begin near 0, or near 1 if they are positive.
moderate_value <- function(node, radius) {
  lower <- state$model$getBound(node, "lower")
  upper <- state$model$getBound(node, "upper")
  step <- stats::runif(1, -radius, radius)
  gap <- min(exp(step), (upper - lower) * stats::plogis(step))
  if (lower < -radius && upper > radius) step else if (is.finite(lower)) lower + gap else upper - gap
}

# Give every node a value. NIMBLE would otherwise start a chain where the last one ended.
start <- function(model, radius) {
  nodes <- model$getNodeNames(includeData = FALSE)
  top <- model$getNodeNames(topOnly = TRUE, stochOnly = TRUE, includeData = FALSE)
  top <- top[!state$model$isDiscrete(top) & !state$model$isMultivariate(top)]
  fields <- model$getNodeNames(stochOnly = TRUE, includeData = FALSE)
  fields <- fields[state$model$getDistribution(fields) == "dcar_normal"] # they cannot be simulated
  for (attempt in 1:20) {
    inits <- starting_values()
    inits <- inits[names(inits) %in% model$getVarNames()]
    moderate <- if (attempt <= 10) top[!variable_of(top) %in% names(inits)]
    for (node in moderate) model[[node]] <- moderate_value(node, radius)
    for (node in fields) model[[node]] <- stats::runif(length(model[[node]]), -radius, radius)
    if (length(inits)) model$setInits(inits)
    suppressWarnings({
      model$simulate(setdiff(nodes[!variable_of(nodes) %in% names(inits)], c(moderate, fields)))
      if (is.finite(model$calculate())) return(invisible())
    })
  }
  stochastic <- model$getNodeNames(stochOnly = TRUE)
  bad <- Find(function(node) !is.finite(model$getLogProb(node)), stochastic)
  fail("No start was found at which ", bad, " has a finite log density. Check the data, or give inits.")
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
