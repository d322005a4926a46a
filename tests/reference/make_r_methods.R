# Writes r_methods.json from the bundled data. Run from the repository root.
source("tests/reference/common.R")

# ---- Cases ----

case <- function(data, formula, family = "poisson", zero = NULL, ...) {
  Filter(Negate(is.null), list(data = data, formula = formula, family = family,
                               zero = if (has_zero(family)) zero, ...))
}
rows <- function(k) {
  d <- read_table(paste0("datasets/", k[["data"]], ".csv"))
  if (!is.null(k[["subset"]])) d <- d[eval(str2lang(k[["subset"]]), d), ]
  d
}
full_formula <- function(k) {
  if (is.null(k[["exposure"]])) k$formula else paste0(k$formula, " + offset(log(", k$exposure, "))")
}
best <- function(k, regular = TRUE) {
  fit <- best_fit(full_formula(k), rows(k), k$family, k[["zero"]])
  if (regular && !is.null(fit$why)) stop(k$data, " ", k$formula, " ", k$family, ": ", fit$why)
  fit
}
# glm or glm.nb. The second fit starts at the answer, because both report weights one step old.
classic <- function(k) {
  m <- usual_fit(full_formula(k), rows(k), k$family, tight = TRUE)
  if (anyNA(coef(m))) return(m)
  call <- m$call
  call[[1]] <- as.name(if (k$family == "negbin") "glm.nb" else "glm")
  call$start <- unname(coef(m))
  eval(call)
}
is_classic <- function(k) k$family %in% FAMILIES[1:3]
first <- function(x) arr(head(x, 12))
labels_of <- function(d) list(part = arr(rep(c("count", "zero"), c(ncol(d$X), ncol(d$Z)))),
                              term = arr(c(colnames(d$X), colnames(d$Z))))
positive <- function(family, y) if (is_truncated(family)) paste(y, "> 0")

PHD <- "articles ~ sex + married + young_children + prestige + mentor_articles"
phd <- function(family, ...) {
  case("phd_articles", PHD, family, "~ mentor_articles", subset = positive(family, "articles"), ...)
}
seizures_rate <- function(family, ...) {
  case("seizures", "seizures ~ treatment + age", family, "~ log(baseline)", exposure = "baseline",
       subset = positive(family, "seizures"), ...)
}
sharks <- function(family, ...) case("sharks", "attacks ~ I(year - 1946)", family, exposure = "population", ...)
out <- list()

# ---- designs ----

# Harrell's basis. The knots found when fitting are kept for prediction.
rcs_knots <- NULL
rcs <- function(x, k) {
  if (is.null(rcs_knots)) {
    rcs_knots <<- if (length(k) == 1) Hmisc::rcspline.eval(x, nk = k, knots.only = TRUE) else k
  }
  unname(Hmisc::rcspline.eval(x, knots = rcs_knots, inclx = TRUE)[, ])
}
new_rows <- list(
  sharks = data.frame(year = c(1940, 1946, 1960.5, 1985, 1999, 2005),
                      population = c(2e6, 2473000, 5e6, 1.1e7, 1.5e7, 1.8e7)),
  phd_articles = data.frame(sex = c("female", "male", "male", "female"), married = c("no", "yes", "no", "yes"),
                            young_children = c(0, 1, 3, 2), prestige = c(0.5, 1.8, 3.3, 5),
                            mentor_articles = c(0, 5, 20, 90)),
  solder = data.frame(opening = c("L", "M", "S", "S"), solder = c("Thick", "Thin", "Thin", "Thick"),
                      mask = c("A1.5", "A3", "B6", "B3"), panel = c(1, 2, 3, 1)),
  doll_hill = data.frame(age = c("35-44", "75-84"), smoker = c("yes", "no"), person_years = c(1000, 1e5)))
design <- function(data, formula, ...) {
  k <- case(data, formula, ...)
  rcs_knots <<- NULL
  m <- glm(as.formula(formula), poisson, rows(k), control = glm.control(1e-11, 100))
  stopifnot(m$converged)
  new <- new_rows[[data]][intersect(names(new_rows[[data]]), all.vars(terms(m)))]
  for (name in names(Filter(is.character, new))) new[[name]] <- factor(new[[name]], levels(rows(k)[[name]]))
  k$knots <- if (!is.null(rcs_knots)) arr(rcs_knots)
  c(k, list(term = arr(names(coef(m))), estimate = arr(coef(m)), aliased = arr(names(which(is.na(coef(m))))),
            rank = m$rank, df_resid = m$df.residual, llf = as.numeric(logLik(m)), deviance = m$deviance,
            null_deviance = m$null.deviance, newdata = new,
            predicted = arr(suppressWarnings(predict(m, new, type = "response")))))
}
designs <- function(data, template, sides) lapply(sprintf(template, sides), design, data = data)
out$designs <- c(
  designs("sharks", "attacks ~ %s + offset(log(population))", c(
    "1", "ns(year, 1)", "ns(year, 4)", "ns(year, df = 3)", "ns(year, knots = c(1960, 1980))",
    "ns(year, knots = c(1960, 1980), Boundary.knots = c(1950, 1995))",
    "ns(year, df = 4, Boundary.knots = c(1950, 1995))", "bs(year)", "bs(year, df = 5)",
    "bs(year, df = 4, degree = 2)", "bs(year, knots = c(1960, 1980))",
    "bs(year, knots = c(1960, 1980), degree = 1)", "poly(year, 3)", "poly(year - 1970, 3, raw = TRUE)",
    "scale(year)", "scale(year, scale = FALSE)", "rcs(year, 3)", "rcs(year, 4)", "rcs(year, 5)",
    "rcs(year, c(1950, 1965, 1980, 1995))", "year + I(year^2)", "0 + I(year - 1900)",
    "cut(year, breaks = c(1930, 1960, 1980, 2010))",
    "cut(year, breaks = c(1930, 1960, 1985, 2010), right = FALSE)")),
  designs("phd_articles", "articles ~ %s", c(
    "ns(mentor_articles, 4)", "bs(prestige, df = 6)", "sex * ns(prestige, 2)", "poly(prestige, 2)",
    "poly(prestige, 2, raw = TRUE)", "scale(prestige) + scale(mentor_articles)",
    "rcs(mentor_articles, 3)", "rcs(mentor_articles, 4)", "rcs(mentor_articles, 5)", "rcs(prestige, 4)",
    "prestige + I(prestige^2)", "I(mentor_articles^(1/2))", "I(mentor_articles > 3 & prestige < 2)",
    "ifelse(young_children > 0, 1, 0)", "ifelse(prestige > 3, \"high\", \"low\")",
    "cut(mentor_articles, breaks = c(-1, 0, 5, 20, Inf))", "relevel(sex, ref = \"male\") + married",
    "factor(young_children)", "sex * married", "sex:married", "sex/married", "sex/prestige", "prestige:sex",
    "prestige:mentor_articles", "sex:prestige + married", "(sex + married + prestige)^2", "0 + sex",
    "0 + sex + married", "0 + prestige", "0 + prestige + sex", "sex:married - 1", ".", ". - prestige",
    "prestige + I(2 * prestige) + sex", "sex + I(sex == \"male\") + prestige",
    "prestige + mentor_articles + I(prestige + mentor_articles)")),
  designs("solder", "skips ~ %s", c(
    "opening * solder", "opening:solder", "opening/solder", "opening:solder - 1", "panel:opening",
    "(opening + solder + factor(panel))^2", "relevel(mask, ref = \"B3\")",
    "relevel(factor(panel), ref = \"2\")", "opening * mask")),
  designs("doll_hill", "deaths ~ %s + offset(log(person_years))", c("smoker + age", "0 + age + smoker", "smoker * age")))

# ---- predictions and residuals ----

probability <- function(par, d, y) exp(row_terms(par, d, rep(y, nrow(d$X)))[, 1])
moments <- function(par, d) {
  m <- predictors(par, d)
  variance <- if (!has_dispersion(d$family)) m$mu else
    if (d$family == "negbin1") m$mu * (1 + m$size) else m$mu + m$mu^2 / m$size
  nonzero <- -expm1(kernel(0 * m$mu, m$mu, m$size, d$family)[, 1])
  weight <- if (is_inflated(d$family)) plogis(-m$zeta) else if (is_hurdle(d$family)) plogis(m$zeta) / nonzero else
    if (is_truncated(d$family)) 1 / nonzero else 1
  list(mean = weight * m$mu, variance = weight * (variance + m$mu^2) - (weight * m$mu)^2)
}
# pscl's own object, moved to the polished maximum and given the accurate covariance.
pscl_at <- function(k, fit) {
  m <- usual_fit(full_formula(k), rows(k), k$family, k$zero, tight = TRUE)
  p <- ncol(fit$design$X)
  i <- seq_len(p + ncol(fit$design$Z))
  m$coefficients$count[] <- fit$par[1:p]
  m$coefficients$zero[] <- fit$par[i[-(1:p)]]
  m$vcov[] <- fit$vcov[i, i]
  m
}
close <- function(a, b, tolerance) stopifnot(isTRUE(all.equal(as.vector(a), as.vector(b), tolerance = tolerance)))
interval <- function(centre, se, inverse, critical = qnorm(0.975)) {
  list(estimate = arr(inverse(centre)), link_std_error = arr(se),
       conf_low = arr(inverse(centre - critical * se)), conf_high = arr(inverse(centre + critical * se)))
}
prediction <- function(k) {
  if (is_classic(k)) {
    m <- classic(k)
    p <- predict(m, k$newdata, se.fit = TRUE)
    critical <- if (k$family == "quasipoisson") qt(0.975, m$df.residual) else qnorm(0.975)
    return(c(k, list(critical_value = critical, mean = interval(p$fit, p$se.fit, exp, critical))))
  }
  fit <- best(k)
  old <- rows(k)
  new <- k$newdata
  new[[all.vars(as.formula(k$formula))[1]]] <- 1
  d <- make_design(full_formula(k), rbind(old[names(new)], new), k$family, k[["zero"]])
  keep <- nrow(old) + seq_len(nrow(new))
  d <- list(family = d$family, X = d$X[keep, , drop = FALSE], Z = d$Z[keep, , drop = FALSE], offset = d$offset[keep])
  delta <- function(f, inverse) {
    J <- jacobian(f, fit$par)
    interval(f(fit$par), sqrt(rowSums((J %*% fit$vcov) * J)), inverse)
  }
  k$critical_value <- qnorm(0.975)
  k$mean <- delta(function(par) log(moments(par, d)$mean), exp)
  k$probabilities <- lapply(if (is_truncated(k$family)) 1:3 else 0:3, function(y) {
    c(list(count = y), delta(function(par) qlogis(probability(par, d, y)), plogis))
  })
  mass <- sapply(0:2000, probability, par = fit$par, d = d)
  close(mass %*% (0:2000), k$mean$estimate, 1e-8)
  close(mass %*% (0:2000)^2 - (mass %*% (0:2000))^2, moments(fit$par, d)$variance, 1e-8)
  if (has_zero(k$family)) close(predict(pscl_at(k, fit), k$newdata), k$mean$estimate, 1e-5)
  k
}
new_seizures <- data.frame(treatment = c("placebo", "progabide", "progabide"), age = c(20, 30, 45), baseline = c(6, 20, 60))
out$predictions <- lapply(c(
  lapply(FAMILIES, phd, newdata = new_rows$phd_articles[1:3, ]),
  lapply(FAMILIES, seizures_rate, newdata = new_seizures),
  lapply(FAMILIES[1:4], sharks, newdata = new_rows$sharks)), prediction)

residual <- function(k) {
  if (is_classic(k)) {
    m <- classic(k)
    return(c(k, list(
      fitted = first(fitted(m)), response = first(residuals(m, "response")), pearson = first(residuals(m, "pearson")),
      deviance_residuals = first(residuals(m, "deviance")), standardized = first(rstandard(m, type = "pearson")),
      leverage = first(hatvalues(m)), cooks_distance = first(cooks.distance(m)), deviance = m$deviance,
      null_deviance = m$null.deviance, pearson_chi2 = sum(residuals(m, "pearson")^2), df_resid = m$df.residual)))
  }
  fit <- best(k)
  m <- moments(fit$par, fit$design)
  response <- fit$design$y - m$mean
  pearson <- response / sqrt(m$variance)
  c(k, list(fitted = first(m$mean), response = first(response), pearson = first(pearson), pearson_chi2 = sum(pearson^2)))
}
out$residuals <- lapply(c(lapply(FAMILIES, phd), lapply(FAMILIES, seizures_rate), lapply(FAMILIES[1:3], sharks)), residual)

# ---- sandwiches ----

sandwiches <- function(k) {
  fit <- best(k)
  group <- rows(k)[[k$cluster]]
  labels <- labels_of(fit$design)
  i <- seq_along(labels$term)
  scores <- jacobian(function(par) row_terms(par, fit$design)[, 1], fit$par)
  n <- nrow(scores)
  G <- length(unique(group))
  se <- function(S) sqrt(diag(fit$vcov %*% crossprod(S) %*% fit$vcov))[i]
  hc0 <- se(scores)
  clustered <- se(rowsum(scores, group)) * sqrt(G / (G - 1) * (n - 1) / (n - length(i)))
  packaged <- is_classic(k) || k$family %in% c("zip", "hurdle_poisson")
  if (packaged) {
    m <- if (is_classic(k)) classic(k) else pscl_at(k, fit)
    theirs <- sqrt(cbind(diag(sandwich(m)), diag(vcovCL(m, cluster = group, type = "HC1"))))
    if (k$family != "negbin") close(theirs, cbind(hc0, clustered), 1e-6)
    hc0 <- theirs[, 1]
    clustered <- theirs[, 2]
  }
  c(k, list(method = if (packaged) "sandwich" else "numDeriv", clusters = G), labels,
    list(estimate = arr(fit$par[i]), robust_se_hc0 = arr(hc0), cluster_se_hc1 = arr(clustered)))
}
out$sandwiches <- lapply(c(
  lapply(FAMILIES, function(family) case("seizures", "seizures ~ treatment + log(baseline) + age", family,
    "~ log(baseline)", subset = positive(family, "seizures"), cluster = "patient")),
  lapply(FAMILIES, seizures_rate, cluster = "patient")), sandwiches)

# ---- profiles ----

profile_limits <- function(k, wanted) {
  fit <- best(k)
  labels <- labels_of(fit$design)
  k$limits <- lapply(names(wanted), function(part) {
    j <- which(labels$part == part & labels$term == wanted[[part]])
    limit <- function(side) {
      par <- fit$par
      excess <- function(value) {
        par <<- newton(replace(par, j, value), fit$design, seq_along(par)[-j])
        2 * (fit$llf - loglik(par, fit$design)) - qchisq(0.95, 1)
      }
      step <- side * fit$se[j] / 2
      value <- fit$par[j] + step
      while (excess(value) < 0) {
        value <- value + step
        stopifnot(abs(value - fit$par[j]) < 30 * fit$se[j])
      }
      root <- uniroot(excess, sort(c(value - step, value)), tol = 1e-12)$root
      # glmmTMB, from its own start, must not find a higher likelihood with this coefficient fixed.
      name <- if (part == "count") "beta" else "betazi"
      own <- labels$term[labels$part == part] == wanted[[part]]
      fixed <- if (part == "zero" && is_hurdle(k$family)) -root else root
      m <- suppressWarnings(tmb_fit(full_formula(k), rows(k), k$family, k[["zero"]], se = FALSE,
        start = setNames(list(own * fixed), name), map = setNames(list(factor(ifelse(own, NA, seq_along(own)))), name)))
      stopifnot(2 * (fit$llf + m$fit$objective) > qchisq(0.95, 1) - 1e-5)
      root
    }
    list(part = part, term = wanted[[part]], estimate = fit$par[j], conf_low = limit(-1), conf_high = limit(1))
  })
  k
}
out$profiles <- c(
  lapply(FAMILIES[3:10], function(family) {
    profile_limits(phd(family), c(count = "young_children", zero = if (has_zero(family)) "mentor_articles"))
  }),
  lapply(FAMILIES[3:10], function(family) {
    profile_limits(seizures_rate(family), c(count = "treatmentprogabide", zero = if (is_hurdle(family)) "log(baseline)"))
  }),
  lapply(FAMILIES[3:4], function(family) profile_limits(sharks(family), c(count = "I(year - 1946)"))))

# ---- anovas ----

anovas <- function(k) {
  with_terms <- function(part, terms) {
    side <- paste(c("1", terms), collapse = " + ")
    if (part == "zero") k$zero <- paste("~", side) else k$formula <- paste(sub(" ~.*", "", k$formula), "~", side)
    k
  }
  full <- if (is_glm(k$family)) classic(k)
  if (k$family == "quasipoisson") k$dispersion <- summary(full)$dispersion
  test <- function(part, term, others) {
    pair <- list(with_terms(part, others), with_terms(part, c(others, term)))
    if (is_glm(k$family)) {
      m <- lapply(pair, classic)
      change <- m[[1]]$deviance - m[[2]]$deviance
      df <- m[[2]]$rank - m[[1]]$rank
    } else {
      m <- lapply(pair, best, regular = FALSE)
      change <- 2 * (m[[2]]$llf - m[[1]]$llf)
      df <- length(m[[2]]$par) - length(m[[1]]$par)
    }
    quasi <- k$family == "quasipoisson"
    statistic <- if (quasi) change / df / k$dispersion else change
    on_boundary <- !is.null(c(m[[1]][["why"]], m[[2]][["why"]]))
    data.frame(part, term, df, on_boundary, deviance_change = change, statistic, p_value = if (quasi)
      pf(statistic, df, full$df.residual, lower.tail = FALSE) else pchisq(statistic, df, lower.tail = FALSE))
  }
  for (part in c("count", if (has_zero(k$family)) "zero")) {
    f <- as.formula(if (part == "zero") k$zero else k$formula)
    all <- labels(terms(f))
    for (i in seq_along(all)) {
      contains <- sapply(strsplit(all, ":"), function(t) all(strsplit(all[i], ":")[[1]] %in% t))
      marginal <- test(part, all[i], all[!contains])
      k$sequential <- rbind(k$sequential, test(part, all[i], all[seq_len(i - 1)]))
      k$type2 <- rbind(k$type2, marginal)
      if (all[i] %in% drop.scope(f)) k$drop1 <- rbind(k$drop1, marginal)
    }
  }
  if (is_glm(k$family)) {
    table <- anova(full, test = if (k$family == "poisson") "Chisq" else "F")
    close(table[-1, ncol(table)], k$sequential$p_value, 1e-7)
    close(drop1(full)$Deviance[-1] - full$deviance, k$drop1$deviance_change, 1e-7)
  }
  k
}
out$anovas <- lapply(c(
  lapply(FAMILIES[1:3], function(family) {
    case("phd_articles", "articles ~ sex * married + factor(young_children) + mentor_articles", family)
  }),
  list(case("doctor_visits", "visits ~ health * sex + chronic", "zinb", "~ chronic + insurance")),
  lapply(FAMILIES[1:3], function(family) case("solder", "skips ~ opening * solder + mask", family)),
  lapply(FAMILIES[1:3], function(family) case("seizures", "seizures ~ treatment * age + factor(period)", family,
                                              exposure = "baseline"))), anovas)

# ---- checks ----

checks <- function(k) {
  as_family <- function(family) modifyList(k, list(family = family, zero = "~ 1"))
  poisson <- classic(k)
  negbin <- classic(as_family("negbin"))
  fits <- lapply(setNames(nm = c("poisson", "negbin", "zip", "zinb")), function(f) best(as_family(f), regular = FALSE))
  ratio <- function(small, large) {
    statistic <- max(0, 2 * (fits[[large]]$llf - fits[[small]]$llf))
    list(statistic = statistic, p_value = pchisq(statistic, 1, lower.tail = FALSE) / 2,
         on_boundary = !is.null(fits[[large]]$why))
  }
  test <- AER::dispersiontest(poisson, trafo = 2)
  k$dispersiontest <- list(alpha = unname(test$estimate), statistic = unname(test$statistic), p_value = unname(test$p.value))
  k$odtest <- ratio("poisson", "negbin")
  printed <- grep("Test Statistic", capture.output(odTest(negbin, digits = 10)), value = TRUE)
  close(as.numeric(sub(".*Statistic = *([0-9.]+).*", "\\1", printed)), k$odtest$statistic, 1e-4)
  p0 <- exp(-fitted(poisson))
  statistic <- sum((poisson$y == 0) / p0 - 1)^2 / (sum(1 / p0 - 1) - sum(poisson$y))
  k$van_den_broek <- list(statistic = statistic, p_value = pchisq(statistic, 1, lower.tail = FALSE),
                          observed_zeros = sum(poisson$y == 0), expected_zeros = sum(p0))
  k$poisson_v_zip <- ratio("poisson", "zip")
  k$negbin_v_zinb <- ratio("negbin", "zinb")
  c(k, list(llf = lapply(fits, `[[`, "llf"), theta = negbin$theta, theta_std_error = negbin$SE.theta))
}
out$checks <- lapply(list(
  phd("poisson"), sharks("poisson"), seizures_rate("poisson"), case("horse_kicks", "deaths ~ 1"),
  case("solder", "skips ~ opening + solder"),
  case("doctor_visits", "visits ~ hospital_stays + health + chronic + sex + school_years + insurance")), checks)

# ---- contrasts ----

ratios <- function(k) {
  m <- classic(k)
  df <- if (k$family == "quasipoisson") m$df.residual else Inf
  grid <- suppressMessages(emmeans::emmeans(m, k$compare, by = k[["by"]], at = as.list(k[["at"]]), data = rows(k), df = df))
  table <- as.data.frame(summary(emmeans::contrast(grid, "revpairwise", adjust = "none"), type = "response", infer = TRUE))
  limits <- grep("CL$", names(table))
  k$ratios <- data.frame(table[c("contrast", k[["by"]])], ratio = table$ratio, log_std_error = table$SE / table$ratio,
                         conf_low = table[[limits[1]]], conf_high = table[[limits[2]]], p_value = table$p.value)
  k
}
out$contrasts <- lapply(unlist(recursive = FALSE, lapply(FAMILIES[1:3], function(family) list(
  case("solder", "skips ~ opening * solder + mask", family, compare = "solder", by = "opening"),
  case("solder", "skips ~ opening * solder + mask", family, compare = "opening", by = "solder"),
  case("solder", "skips ~ opening * solder + mask", family, compare = "solder"),
  case("phd_articles", "articles ~ sex * mentor_articles + married", family, compare = "sex",
       by = "mentor_articles", at = list(mentor_articles = c(0, 10, 30))),
  case("seizures", "seizures ~ treatment * age", family, exposure = "baseline", compare = "treatment",
       by = "age", at = list(age = c(20, 40)))))), ratios)

save_json(out, "tests/reference/r_methods.json")
