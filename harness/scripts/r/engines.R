# Stand-ins for the packages that run JAGS and Stan. Each takes its arguments in the real one's order.

not_run <- function(...) {
  place <- script$frame$place
  unavailable(sprintf("%s, line %d: it needs the result of this fit.", script$ask$name(place$file), place$line))
}

# `fit` is worked out here, so that whatever it lacks refuses it. Returns its position, or NULL.
record <- function(fit) {
  frame <- script$frame
  refuse <- function(why) {
    script$ask$refuse(frame$place, why)
    NULL
  }
  tryCatch(
    unavailable = function(lack) refuse(conditionMessage(lack)),
    error = function(error) refuse(script$ask$fail(frame$place, conditionMessage(error))),
    {
      force(fit)
      if (!is.null(frame$lost)) unavailable(frame$lost)
      note_random_numbers()
      fit$inits <- first_inits(fit$inits)
      script$seed <- globalenv()$.Random.seed # random starts are no simulated data
      for (part in c("data", "inits", "options")) fit[[part]] <- numbers_of(fit[[part]])
      script$ask$record(frame$place, Filter(length, fit))
    }
  )
}

record_and_stop <- function(fit) {
  record(fit)
  not_run()
}

numbers_of <- function(values) {
  arrays <- lapply(as.list(values), function(value) {
    if (is.data.frame(value)) return(data.matrix(value))
    if (is.list(value) && length(value) && all(vapply(value, is.numeric, NA))) { # Stan's arrays of vectors
      inner <- if (is.array(value[[1]])) dim(value[[1]]) else length(value[[1]])
      return(aperm(array(unlist(value), c(inner, length(value))), c(length(inner) + 1, seq_along(inner))))
    }
    if (isS4(value) && !is.null(dim(value))) as.matrix(value) else unclass(value)
  })
  numeric <- Filter(function(value) is.numeric(value) || is.logical(value), arrays[nzchar(names(arrays))])
  lapply(numeric, function(value) list(cells = as_double(value), scalar = length(value) == 1 && !is.array(value)))
}

# Starts do not change the model, so those that cannot be had are left to the engine.
optional <- function(value) tryCatch(value, unavailable = function(e) NULL, error = function(e) NULL)

first_inits <- function(inits) {
  if (is.function(inits)) inits <- optional(if (length(formals(inits))) inits(1) else inits())
  if (is.list(inits) && length(inits) && is.null(names(inits))) inits <- inits[[1]]
  if (is.list(inits)) inits
}

# A list or an environment, or the names of variables.
data_from <- function(data, env) {
  if (is.list(data) && is.null(names(data)) && all(vapply(data, is.character, NA))) data <- unlist(data)
  if (is.character(data)) mget(data, env, inherits = TRUE) else as.list(data)
}

# rjags and rstan look for what the data lacks among the caller's variables.
nearby_data <- function(text, env) {
  words <- unique(unlist(regmatches(text, gregexpr("[A-Za-z][A-Za-z0-9._]*", text))))
  mget(Filter(function(word) exists(word, env, mode = "numeric"), words), env, mode = "numeric", inherits = TRUE)
}

bugs_text <- function(model) {
  c("model", gsub("%_%", "", deparse(body(model), width.cutoff = 500, control = "digits17"), fixed = TRUE))
}

# A model's file or its text, from a function, a connection, a path or the text itself.
program_of <- function(model) {
  if (is.function(model)) return(list(text = bugs_text(model)))
  if (inherits(model, "connection")) return(list(text = readLines(model, warn = FALSE)))
  if (length(model) > 1 || grepl("{", model, fixed = TRUE)) return(list(text = model))
  if (!file.exists(path <- located(model, "r"))) stop("There is no file ", model, ".")
  list(file = normalizePath(dirname(path)) |> file.path(basename(path)), text = readLines(path, warn = FALSE))
}

jags_fit <- function(model, data, inits, monitors, env, glm = isTRUE(script$glm)) {
  program <- program_of(model)
  data <- if (is.environment(data)) nearby_data(program$text, data) else data_from(data, env)
  c(program, list(
    engine = "jags", data = data, inits = optional(inits), monitors = optional(monitors),
    options = if (glm) list(glm = TRUE)
  ))
}

take_monitors <- function(model, variable.names, ...) {
  if (!is.null(model$position)) script$ask$monitor(model$position, variable.names)
  not_run()
}
rjags <- list(
  jags.model = function(file, data = parent.frame(), inits = NULL, ...) {
    env <- parent.frame()
    structure(class = "jags_stand_in", list(position = record(jags_fit(file, data, inits, NULL, env))))
  },
  coda.samples = take_monitors, jags.samples = take_monitors, dic.samples = not_run, adapt = nothing,
  load.module = function(name, ...) script$glm <- isTRUE(script$glm) || name == "glm"
)
registerS3method("update", "jags_stand_in", nothing, envir = asNamespace("stats"))

bugs_caller <- function(default, glm = FALSE) {
  function(data, inits = NULL, parameters.to.save = NULL, model.file = default, ...,
           working.directory = NULL, envir = parent.frame()) {
    force(envir)
    in_folder <- function() {
      there <- is.character(model.file) && length(working.directory) &&
        file.exists(file.path(working.directory, model.file))
      if (there) file.path(working.directory, model.file) else model.file
    }
    record_and_stop(jags_fit(in_folder(), data, inits, parameters.to.save, envir, glm))
  }
}
write.model <- function(model, con = "model.bug", ...) writeLines(bugs_text(model), con)
r2jags <- bugs_caller("model.bug", glm = TRUE)

# runjags also takes names from comments such as `#data# N, y`.
run.jags <- function(model, monitor = NA, data = NA, n.chains = NA, inits = NA, ...) {
  env <- parent.frame()
  record_and_stop({
    text <- unlist(strsplit(program_of(model)$text, "\n"))
    noted <- function(tag) {
      lines <- regmatches(text, regexpr(sprintf("#%s#[^#]*", tag), text))
      trimws(unlist(strsplit(substring(lines, nchar(tag) + 3), ",")))
    }
    data <- c(if (!identical(data, NA)) data_from(data, env), data_from(as.character(noted("data")), env))
    jags_fit(model, data, inits, c(stats::na.omit(as.character(monitor)), noted("monitor")), env)
  })
}

stan_fit <- function(program, data, inits, options, monitors = NULL, env = globalenv()) {
  if (!length(data)) data <- nearby_data(program$text, env)
  if (is.character(data) && grepl("\\.json$", data[1])) data <- jsonlite::read_json(data, simplifyVector = TRUE)
  options <- options[intersect(names(options), c("adapt_delta", "max_treedepth"))]
  c(program, list(
    engine = "stan", data = data_from(data, env), inits = optional(inits),
    monitors = stats::na.omit(as.character(monitors)), options = options
  ))
}
stan_model <- function(file, model_name, model_code = "", ...) {
  if (!missing(file)) return(program_of(file))
  is_name <- length(model_code) == 1 && !grepl("{", model_code, fixed = TRUE)
  program_of(if (is_name) get(model_code) else model_code)
}
rstan <- list(
  read_rdump = function(f, ...) {
    sys.source(located(f, "r"), values <- new.env())
    as.list(values)
  },
  stan_model = stan_model, rstan_options = nothing, optimizing = not_run, vb = not_run,
  sampling = function(object, data = list(), pars = NA, chains, iter, warmup, thin, seed,
                      init = NULL, ..., control = NULL, include = TRUE) {
    env <- parent.frame()
    record_and_stop(stan_fit(object, data, init, control, if (include) pars, env))
  },
  stan = function(file, model_name, model_code = "", fit = NA, data = list(), pars = NA, chains,
                  iter, warmup, thin, init = NULL, ..., control = NULL, include = TRUE) {
    env <- parent.frame()
    again <- missing(file) && missing(model_code)
    record_and_stop({
      # Given only an earlier fit, it takes that one's program. Which that is, we know only if it is the only one.
      known <- script$stan_programs
      program <- if (!again) stan_model(file, , model_code) else if (length(known) == 1) known[[1]] else fit
      script$stan_programs <- unique(c(script$stan_programs, list(program)))
      stan_fit(program, data, init, control, if (include) pars, env)
    })
  }
)
cmdstanr <- list(
  cmdstan_model = function(stan_file, ...) {
    program <- program_of(stan_file)
    list(
      sample = function(data = NULL, seed, refresh, init = NULL, ...) {
        record_and_stop(stan_fit(program, data, init, list(...)))
      },
      optimize = not_run, variational = not_run, pathfinder = not_run, laplace = not_run,
      print = nothing, compile = nothing, check_syntax = nothing, code = function() program$text
    )
  },
  write_stan_file = function(code, ...) {
    writeLines(code, path <- tempfile(fileext = ".stan"))
    path
  },
  set_cmdstan_path = nothing, install_cmdstan = nothing, check_cmdstan_toolchain = nothing
)

# brms itself writes the program and its data.
brm <- function(...) {
  env <- parent.frame()
  given <- as.list(match.call(brms::brm, sys.call(), envir = env))[-1]
  record_and_stop({
    of_model <- given[intersect(names(given), c(names(formals(brms:::stancode.default)), "formula"))]
    names(of_model)[names(of_model) == "formula"] <- "object"
    of_model <- lapply(of_model[setdiff(names(of_model), c("backend", "silent", "save_model", "threads"))], eval, env)
    data <- unclass(do.call(brms::standata, of_model))
    stan_fit(list(text = as.character(do.call(brms::stancode, of_model))), data, NULL, eval(given$control, env))
  })
}

stand_ins <- list(
  rjags = rjags,
  R2jags = c(
    rjags, jags = r2jags, jags2 = r2jags, jags.parallel = r2jags, autojags = not_run, write.model = write.model
  ),
  jagsUI = list(jags = r2jags, jags.basic = r2jags, autojags = r2jags),
  runjags = list(run.jags = run.jags, autorun.jags = run.jags, dump.format = identity, runjags.options = nothing),
  R2WinBUGS = list(bugs = bugs_caller("model.bug"), write.model = write.model),
  R2OpenBUGS = list(write.model = write.model, bugs = function(data, inits = NULL, parameters.to.save = NULL,
                                                               n.iter, ...) {
    bugs_caller("model.txt")(data, inits, parameters.to.save, ..., envir = parent.frame())
  }),
  rstan = rstan, cmdstanr = cmdstanr,
  doParallel = c(in_parallel, registerDoParallel = nothing, stopImplicitCluster = nothing),
  pacman = list(p_load = function(..., char = as.character(substitute(list(...)))[-1]) {
    for (name in char) overrides$require(name, character.only = TRUE)
  }),
  rstudioapi = list(getActiveDocumentContext = function() list(path = located(script$path, "r")))
)
stand_ins$rstudioapi$getSourceEditorContext <- stand_ins$rstudioapi$getActiveDocumentContext
# For packages that are really loaded.
patches <- list(brms = list(brm = brm), parallel = in_parallel)
