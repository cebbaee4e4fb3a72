# Starting values. NIMBLE would otherwise start a chain where the last one ended.

# `fallbacks` serve where neither the manifest's `inits` nor the file's own give a value.
set_inits <- function(fallbacks, inits) {
  state$fallbacks <- fallbacks
  state$inits <- inits
  NULL
}

starting_values <- function() {
  own <- users("inits")
  if (is.function(own)) own <- if (length(formals(own))) own(state$data) else own()
  if (length(own) && is.null(names(own))) own <- own[[sample.int(length(own), 1)]]
  Reduce(utils::modifyList, list(as.list(own), as.list(state$inits)), as.list(state$fallbacks))
}

# Vague priors give absurd starts, so top-level nodes begin near 0, or near 1 if they are positive.
moderate_value <- function(node, radius) {
  lower <- state$model$getBound(node, "lower")
  upper <- state$model$getBound(node, "upper")
  step <- stats::runif(1, -radius, radius)
  gap <- min(exp(step), (upper - lower) * stats::plogis(step))
  if (lower < -radius && upper > radius) step else if (is.finite(lower)) lower + gap else upper - gap
}

# Which of these nodes have a value for every cell.
are_given <- function(nodes, inits) {
  given <- variable_of(nodes) %in% names(inits)
  partly <- given & variable_of(nodes) %in% names(Filter(anyNA, inits))
  replace(given, partly, !vapply(nodes[partly], function(node) anyNA(eval(str2lang(node), inits)), NA))
}

# Of a vector that is partly observed, or a spatial field: NIMBLE simulates neither.
unsimulated_values <- function(node, radius) {
  known <- if (variable_of(node) %in% names(state$given)) eval(str2lang(node), state$given) else NA
  cells <- stats::runif(length(state$model[[node]]), -radius, radius)
  ifelse(rep_len(is.na(known), length(cells)), cells - mean(cells) * all(is.na(known)), known)
}

start <- function(model, radius) {
  nodes <- model$getNodeNames(includeData = FALSE)
  free <- free_nodes()
  top <- model$getNodeNames(topOnly = TRUE, stochOnly = TRUE, includeData = FALSE)
  top <- top[!state$model$isDiscrete(top) & !state$model$isMultivariate(top)]
  unsimulated <- free[state$model$getDistribution(free) == "dcar_normal" | state$model$isData(free)]
  fixed <- setdiff(model$getNodeNames(determOnly = TRUE), if (length(free)) model$getDependencies(free))
  for (attempt in 1:20) {
    inits <- starting_values()
    inits <- inits[names(inits) %in% setdiff(model$getVarNames(), setdiff(names(state$given), variable_of(free)))]
    suppressWarnings({
      if (length(fixed)) model$calculate(fixed) # a bound may be one of these
      if (length(inits)) model$setInits(inits)
      given <- free[are_given(free, inits)]
      moderate <- if (attempt <= 10) setdiff(top, given)
      for (node in moderate) model[[node]] <- moderate_value(node, radius)
      for (node in setdiff(unsimulated, given)) model[[node]] <- unsimulated_values(node, radius)
      if (length(rest <- setdiff(nodes, c(given, moderate, unsimulated)))) model$simulate(rest)
      if (is.finite(model$calculate())) return(invisible())
    })
  }
  stochastic <- model$getNodeNames(stochOnly = TRUE)
  bad <- Find(function(node) !is.finite(model$getLogProb(node)), stochastic)
  fail("No start was found at which ", bad, " has a finite log density. Check the data, or give inits.")
}
