# Calls into a user's sampler written in plain R.
invisible(compiler::enableJIT(3))

defines <- function(name) exists(name, envir = globalenv(), mode = "function", inherits = FALSE)

run_chain <- function(data, settings, seed) {
  warmed_up_at <- NULL
  settings$warmed_up <- function() warmed_up_at <<- as.numeric(Sys.time())
  set.seed(seed)
  sample <- globalenv()$sample
  draws <- if (length(formals(sample)) == 2) sample(data, settings) else sample(data, settings, seed)
  list(draws = draws, warmed_up_at = warmed_up_at)
}

log_density_at <- function(data, point) suppressWarnings(globalenv()$log_density(data, point))
