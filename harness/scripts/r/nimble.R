# NIMBLE builds a script's models as usual. Nothing is compiled, and no sampler runs.

damage_to <- function(object) {
  for (each in script$damaged) if (identical(as.environment(each[[1]]), as.environment(object))) return(each[[2]])
}

# The model as it stands now: the script may have set its data or its values since building it.
as_it_stands <- function(model) {
  if (!is.null(why <- damage_to(model))) unavailable(why)
  built <- Find(function(each) identical(each$definition, model$modelDef), script$models)
  variables <- grep("^lifted_", model$getVarNames(), value = TRUE, invert = TRUE)
  values <- sapply(variables, function(name) model[[name]], simplify = FALSE)
  declared <- unique(sub("\\[.*", "", model$getNodeNames()))
  observed <- Filter(function(name) any(model$isData(name)), intersect(variables, declared))
  data <- sapply(observed, function(name) replace(values[[name]], !model$isDataEnv[[name]], NA), simplify = FALSE)
  constants <- built$constants[!names(built$constants) %in% variables]
  list(
    code = built$code, data = c(constants, data, values[setdiff(variables, declared)]),
    inits = Filter(function(value) !all(is.na(value)), values[intersect(variables, declared)]),
    dimensions = built$dimensions
  )
}

# A node that has no sampler keeps its starting value, and so is data.
with_unsampled <- function(parts, model, conf) {
  for (node in setdiff(conf$getUnsampledNodes(), model$getNodeNames(predictiveOnly = TRUE))) {
    name <- sub("\\[.*", "", node)
    if (is.null(parts$data[[name]])) parts$data[[name]] <- model[[name]] * NA
    parts$data <- within(parts$data, eval(call("<-", str2lang(node), model[[node]])))
  }
  parts
}

# The generated file loads this, among the script's own functions.
restore <- function() {
  for (call in .distributions) do.call(nimble::registerDistributions, c(call, verbose = FALSE), envir = globalenv())
  assign("configure", envir = globalenv(), function(conf) {
    for (each in .samplers) conf$removeSamplers(each$target)
    for (each in .samplers) {
      conf$addSampler(each$target, eval(each$type, globalenv()), control = each$control, name = each$name)
    }
  })
}

nimble_fit <- function(parts, monitors, conf = NULL) {
  code <- nimble:::codeProcessIfThenElse(parts$code, parts$data, globalenv())
  names <- Filter(function(name) !bindingIsActive(name, globalenv()), ls(globalenv()))
  functions <- setdiff(all.names(code), all.vars(code))
  mget(intersect(functions, ls(globalenv())), globalenv()) # which stops at any that is lost
  objects <- list2env(Filter(nimble:::is.rcf, mget(names, globalenv())))
  sizes <- setdiff(all.vars(code), c(names(parts$data), names(parts$inits), declared(code, c("~", "<-", "for"))))
  parts$data <- c(parts$data, mget(intersect(sizes, ls(globalenv())), globalenv()))
  inits <- first_inits(parts$inits)
  read_only <- setdiff(names(inits), c(names(parts$data), declared(code, c("~", "<-"))))
  samplers <- if (!is.null(conf)) conf$getSamplers()
  chosen <- Filter(function(each) !grepl("^conjugate|^posterior_predictive", each$name), samplers)
  objects$.samplers <- lapply(chosen, function(each) {
    known <- exists(paste0("sampler_", each$name), asNamespace("nimble"))
    type <- if (known) each$name else attr(each$samplerFunction, "definition")
    list(name = each$name, target = each$target, type = type, control = each$control)
  })
  objects$.distributions <- script$distributions
  objects$.restore <- `environment<-`(utils::removeSource(restore), globalenv())
  objects$dimensions <- parts$dimensions
  save(list = ls(objects, all.names = TRUE), envir = objects, file = saved <- tempfile())
  text <- deparse(call("<-", quote(code), call("nimbleCode", code)), width.cutoff = 500, control = "digits17")
  data <- c(parts$data, inits[read_only])
  list(engine = "nimble", text = text, objects = saved, data = data, inits = inits, monitors = monitors)
}

record_mcmc <- function(model, monitors = NULL, conf = NULL, inits = NULL) {
  record_and_stop({
    parts <- as_it_stands(model)
    parts$inits <- utils::modifyList(parts$inits, as.list(first_inits(optional(inits))))
    if (!is.null(conf)) monitors <- c(conf$getMonitors(), conf$getMonitors2())
    if (!is.null(conf) && !is.null(damage_to(conf))) conf <- NULL
    nimble_fit(if (is.null(conf)) parts else with_unsampled(parts, model, conf), monitors, conf)
  })
}

take_unfitted <- function() {
  for (each in script$models) {
    script$frame <- list2env(list(place = each$place))
    record(nimble_fit(as_it_stands(each$model), NULL))
  }
}

patches$nimble <- list(
  nimbleModel = function(code, constants = list(), data = list(), inits = list(), dimensions = list(), ...,
                         buildDerivs, userEnv = parent.frame()) {
    model <- nimble::nimbleModel(code, constants, data, as.list(optional(inits)), dimensions, ..., userEnv = userEnv)
    script$models <- c(script$models, list(list(
      model = model, definition = model$modelDef, code = code, constants = as.list(constants),
      dimensions = dimensions, place = script$frame$place
    )))
    model
  },
  compileNimble = function(..., project, dirName, projectName, control, resetFunctions, showCompilerOutput) {
    units <- if (...length() == 1 && is.list(..1) && is.null(..1$run)) ..1 else list(...)
    written <- as.character(substitute(list(...)))[-1][seq_along(units)]
    names(units) <- if (is.null(names(units))) written else ifelse(nzchar(names(units)), names(units), written)
    if (length(units) == 1) units[[1]] else units
  },
  buildMCMC = function(conf, ...) {
    if (!inherits(conf, "MCMCconf")) conf <- nimble::configureMCMC(conf, ...)
    list(conf = conf, run = function(...) record_mcmc(conf$model, conf = conf))
  },
  runMCMC = function(mcmc, niter, nburnin, thin, thin2, nchains, inits = NULL, ...) {
    record_mcmc(mcmc$conf$model, conf = mcmc$conf, inits = inits)
  },
  nimbleMCMC = function(code, constants = list(), data = list(), inits = NULL, dimensions = list(), model,
                        monitors = NULL, ...) {
    if (!missing(model)) record_mcmc(model, monitors, inits = inits)
    if (missing(model) && !is.null(optional(code)) && !is.call(code)) record_mcmc(code, monitors, inits = inits)
    record_and_stop({
      data <- utils::modifyList(as.list(constants), as.list(data))
      nimble_fit(list(code = code, data = data, inits = optional(inits), dimensions = dimensions), optional(monitors))
    })
  },
  # One with setup code cannot be saved, so it is defined again from its call.
  nimbleFunction = function(...) {
    definition <- sys.call()
    definition[[1]] <- quote(nimble::nimbleFunction)
    real <- definition
    real[[1]] <- nimble::nimbleFunction
    structure(eval(real, parent.frame()), definition = definition)
  },
  registerDistributions = function(distributionsInput, ...) {
    script$distributions <- c(script$distributions, list(list(distributionsInput)))
    nimble::registerDistributions(distributionsInput, globalenv(), verbose = FALSE)
  }
)
# NIMBLE's own samplers stand in for HMC, which conda-forge lacks.
stand_ins$nimbleHMC <- list(
  buildHMC = patches$nimble$buildMCMC, nimbleHMC = patches$nimble$nimbleMCMC, addHMC = nothing,
  configureHMC = function(model, ...) nimble::configureMCMC(model, monitors = list(...)$monitors)
)
