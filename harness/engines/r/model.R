# Calls into a user's sampler written in plain R.
invisible(compiler::enableJIT(3))

defines <- function(name) exists(name, envir = globalenv(), mode = "function", inherits = FALSE)

# An environment crosses to Python and back without being converted.
handle <- function(data) environment()

run_chain <- function(held, settings, seed) {
  warmed_up_at <- NULL
  settings$warmed_up <- function() warmed_up_at <<- as.numeric(Sys.time())
  set.seed(seed)
  sample <- globalenv()$sample
  draws <- if (length(formals(sample)) == 2) sample(held$data, settings) else sample(held$data, settings, seed)
  list(draws = draws, warmed_up_at = warmed_up_at)
}

log_density_at <- function(held, point) {
  as.numeric(suppressWarnings(globalenv()$log_density(held$data, point)))
}
