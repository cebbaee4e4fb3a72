# A NIMBLE model's log density, node by node, for many points at once.
#
# An uncompiled model spends 0.1 ms a node in R's object system. So the code that NIMBLE generated
# for each declaration is gathered into one plain function, which is some thirty times as quick.

# A point is a flat vector of the parameters' variables, with the first index running fastest.
describe_density <- function(seeds) {
  model <- state$model
  maps <- model$modelDef$maps
  declarations <- model$modelDef$declInfo
  nodes <- model$getNodeNames()
  ids <- model$modelDef$nodeName2GraphIDs(nodes)
  stochastic <- maps$types[ids] == "stoch"
  free <- free_nodes()
  moving <- unique(variable_of(c(free, if (length(free)) model$getDependencies(free, determOnly = TRUE))))
  state$free <- unique(variable_of(free))
  state$terms <- ids[stochastic]
  state$schedule <- list(
    ids = ids, declaration = maps$graphID_2_declID[ids], row = maps$graphID_2_unrolledIndicesMatrixRow[ids],
    term = cumsum(stochastic), tables = lapply(declarations, function(each) each$unrolledIndicesMatrix)
  )
  starts <- lapply(seeds, function(seed) {
    set.seed(seed)
    start(model, 0.2)
    unlist(lapply(state$free, function(name) model[[name]]))
  })
  state$values <- sapply(model$getVarNames(), function(name) model[[name]], simplify = FALSE)
  computed <- unique(variable_of(nodes[!stochastic]))
  shown <- union(moving, computed)
  shown <- shown[!startsWith(shown, "lifted_")]
  cells <- state$cells <- unlist(lapply(state$free, function(name) {
    found <- rep_len(0, length(model[[name]]))
    owners <- maps$vertexID_2_nodeID[maps$vars2GraphID_values[[name]]]
    observed <- if (name %in% names(state$given)) which(!is.na(state$given[[name]]))
    replace(replace(found, seq_along(owners), owners), observed, 0)
  }))
  free_ids <- model$modelDef$nodeName2GraphIDs(free)
  state$moving <- cells %in% free_ids
  list(
    shapes = sapply(shown, shape_of, simplify = FALSE), parameters = state$free,
    starts = do.call(rbind, starts), total = model$calculate(),
    cell_nodes = cells, nodes = free_ids, kinds = as.character(mapply(kind_of, free, declarations[maps$graphID_2_declID[free_ids]])),
    bounds = vapply(seq_along(free), function(at) bounds_of(free[at], declarations[[maps$graphID_2_declID[free_ids[at]]]], moving), numeric(2)),
    term_nodes = state$terms, term_declarations = maps$graphID_2_declID[state$terms],
    observed = !state$terms %in% free_ids,
    targets = vapply(declarations, function(each) each$targetVarName, ""),
    types = vapply(declarations, function(each) each$type, ""),
    order = vapply(declarations, function(each) as.numeric(each$sourceLineNumber), 0)
  )
}

kind_of <- function(node, declaration) {
  name <- declaration$distributionName
  if (name == "dcar_normal") { # only its sampler applies this constraint
    if (state$model$getParam(node, "zero_mean") != 0) "zero sum" else "real"
  } else if (isTRUE(nimble::isDiscrete(name))) {
    "discrete"
  } else {
    switch(name, ddirch = "simplex", dwish = , dinvwish = "covariance", dlkj_corr_cholesky = "correlation", "real")
  }
}

# Only bounds that no parameter moves.
bounds_of <- function(node, declaration, moving) {
  model <- state$model
  bound <- function(end, open) {
    if (any(all.vars(declaration$boundExprs[[paste0(end, "_")]]) %in% moving)) open else model$getBound(node, end)[1]
  }
  found <- c(bound("lower", -Inf), bound("upper", Inf))
  if (declaration$distributionName == "dcat") found[2] <- length(model$getParam(node, "prob"))
  if (declaration$distributionName == "dbin" && !any(all.vars(declaration$valueExpr$size) %in% moving)) {
    found[2] <- min(found[2], model$getParam(node, "size"))
  }
  found
}

# The nodes that bear on the data or on these variables, and the variables' own.
needed_nodes <- function(names) {
  model <- state$model
  improper <- model$getNodeNames(stochOnly = TRUE, includeData = FALSE)
  improper <- improper[model$getDistribution(improper) %in% c("dflat", "dhalfflat", "dcar_normal")]
  with_ancestors(c(model$getNodeNames(dataOnly = TRUE), improper, if (length(names)) model$expandNodeNames(names)))
}

with_ancestors <- function(nodes) {
  maps <- state$model$modelDef$maps
  needed <- newest <- state$model$modelDef$nodeName2GraphIDs(nodes)
  from <- ifelse(maps$vertexID_2_nodeID[maps$edgesFrom] > 0, maps$vertexID_2_nodeID[maps$edgesFrom], maps$edgesFrom)
  while (length(newest)) {
    newest <- setdiff(from[maps$edgesTo %in% newest], needed)
    needed <- c(needed, newest)
  }
  needed
}

# NIMBLE's code for a declaration, on local variables in place of the model's.
plain <- function(code) {
  if (!is.call(code)) return(code)
  head <- deparse(code[[1]])[1]
  if (head == "$" && identical(code[[2]], quote(model))) return(code[[3]])
  if (head == "getNodeFunctionIndexedInfo") return(bquote(.table[.row, .(code[[3]])]))
  if (head %in% c("return", "nimPrint")) return(quote(invisible()))
  if (head == "<<-") {
    target <- plain(code[[2]])
    if (startsWith(all.vars(target)[1], "logProb_")) target <- quote(.terms[.term[.node]])
    return(call("<-", target, plain(code[[3]])))
  }
  as.call(lapply(code, plain))
}

evaluator <- function() {
  if (!is.null(state$evaluator)) return(state$evaluator)
  functions <- state$model$nodeFunctions
  bodies <- lapply(seq_along(functions), function(at) {
    stochastic <- state$model$modelDef$declInfo[[at]]$type == "stoch"
    plain(body(if (stochastic) functions[[at]]$calculate else functions[[at]]$simulate))
  })
  sizes <- lengths(state$values[state$free])
  unpack <- Map(function(name, before, size) {
    own <- which(state$moving[before + seq_len(size)]) # its other cells are data, or computed
    bquote(.(as.name(name))[.(own)] <- .points[.point, .(before + own)])
  }, state$free, cumsum(sizes) - sizes, sizes)
  variables <- lapply(names(state$values), function(name) bquote(.(as.name(name)) <- .values[[.(name)]]))
  code <- bquote(splice = TRUE, function(.points, .values, .nodes, .stale, .declaration, .rows, .term, .tables, .wanted) {
    ..(variables)
    .terms <- numeric(max(.term))
    .found <- vector("list", nrow(.points))
    .failure <- TRUE
    for (.point in seq_along(.found)) {
      .due <- if (length(.failure)) .nodes else .stale(.points[.point - 1, ], .points[.point, ], .nodes)
      ..(unname(unpack))
      .failure <- tryCatch(error = identity, for (.node in .due) {
        .table <- .tables[[.declaration[.node]]]
        .row <- .rows[.node]
        switch(.declaration[.node], ..(bodies))
      })
      .found[[.point]] <- if (length(.wanted)) unlist(mget(.wanted), use.names = FALSE) else .terms
      # A solver meets many a singular matrix, and raising for each would be slow.
      if (length(.failure)) if (length(.wanted)) .found[[.point]][] <- NaN else stop(.failure)
    }
    do.call(rbind, .found)
  })
  state$evaluator <- compiler::cmpfun(eval(code, globalenv()), list(suppressAll = TRUE))
}

# Successive points often differ in a cell or two, and then most nodes keep their values.
stale_nodes <- function(before, after, nodes) {
  changed <- which(state$moving & (before != after | is.na(before) | is.na(after)))
  if (length(changed) > length(nodes) / 50) return(nodes)
  graph <- state$model$modelDef$maps$nimbleGraph
  moved <- unique(state$cells[changed])
  nodes[state$schedule$ids[nodes] %in% c(moved, graph$getDependencies(moved, integer(), FALSE))]
}

# The terms at each point or, if any are named, the values of those variables.
evaluate_density <- function(points, names = character()) {
  schedule <- state$schedule
  nodes <- seq_along(schedule$term)
  if (length(names)) {
    key <- toString(c("nodes behind", names))
    if (is.null(state[[key]])) {
      behind <- schedule$ids %in% with_ancestors(state$model$expandNodeNames(names))
      state[[key]] <- nodes[behind & diff(c(0, schedule$term)) == 0]
    }
    nodes <- state[[key]]
  }
  suppressWarnings(
    evaluator()(points, state$values, nodes, stale_nodes, schedule$declaration, schedule$row, schedule$term, schedule$tables, names)
  )
}
