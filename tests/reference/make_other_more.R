# Writes other_more.json and its files in other_data/. Run from the repository root, after
# make_other_fits.R.
source("tests/reference/common.R")
suppressPackageStartupMessages({library(geepack); library(survey)})

data(api)
tables <- list(
  cbpp = package_data("cbpp", "lme4"),
  arabidopsis = package_data("Arabidopsis", "lme4")[c("reg", "popu", "gen", "nutrient", "amd", "total_fruits")],
  bacteria = with(bacteria, data.frame(present = as.integer(y == "y"), trt, week, ID)),
  traffic = cbind(Traffic, row = seq_len(nrow(Traffic))),
  schools = with(apistrat, data.frame(enroll, meals, stype, dnum, pw, pw_awards = pw * (awards == "Yes"))))
path <- function(name) paste0("tests/reference/other_data/", name, ".csv")
for (name in names(tables)) write.csv(tables[[name]], path(name), row.names = FALSE)

r_formula <- function(formula, args) {
  formula <- as.formula(formula)
  if (!is.null(args$trials)) {
    formula[[2]] <- bquote(cbind(.(formula[[2]]), .(as.name(args$trials)) - .(formula[[2]])))
  }
  formula
}
optional <- function(text, default) as.formula(if (is.null(text)) default else text)

by_glmmtmb <- function(formula, data, args) {
  family <- switch(args$family, negbin = nbinom2, zinb = nbinom2, negbin1 = nbinom1,
                   genpoisson = genpois, get(args$family))
  model <- glmmTMB(formula, data, family(), ziformula = optional(args$zero, "~ 0"),
                   dispformula = optional(args$dispersion, "~ 1"))
  stopifnot(model$sdr$pdHess)
  table <- summary(model)$coefficients$cond
  found <- list(estimate = arr(table[, 1]), std_error = arr(table[, 2]), llf = c(logLik(model)))
  if (identical(names(VarCorr(model)$cond), "herd") && VarCorr(model)$cond$herd[1, 1] > 1e-4) {  # at 0 we give no errors
    effects <- as.data.frame(ranef(model, condVar = TRUE))
    found$effects <- list(estimate = effects$condval, std_error = effects$condsd)
  }
  found
}
by_geepack <- function(formula, data, args) {
  data$cluster <- data[[args$cluster]]
  data$wave <- as.integer(factor(data$week))
  model <- geeglm(formula, get(args$family), data, id = cluster, waves = wave, corstr = args$correlation,
                  control = geese.control(epsilon = 1e-9))
  list(estimate = arr(coef(model)), std_error = arr(sqrt(diag(vcov(model)))),
       correlation = unname(model$geese$alpha))
}
by_survey <- function(formula, data, args) {
  units <- if (is.null(args$cluster)) ~1 else reformulate(args$cluster)
  design <- svydesign(units, strata = reformulate(args$strata), weights = ~pw, data = data, nest = TRUE)
  model <- svyglm(formula, design[data[[args$weights]] > 0, ], family = quasipoisson, epsilon = 1e-12)
  list(estimate = arr(coef(model)), std_error = arr(SE(model)), df_resid = model$df.residual)
}
by_newey_west <- function(formula, data, args) {
  model <- glm(formula, args$family, data, epsilon = 1e-12)
  covariance <- NeweyWest(model, lag = args$lags, prewhite = FALSE, adjust = TRUE)
  list(estimate = arr(coef(model)), std_error = arr(sqrt(diag(covariance))))
}
case <- function(engine, name, formula, ...) {
  args <- list(...)
  list(data = name, formula = formula, args = args,
       r = engine(r_formula(formula, args), read_table(path(name)), args))
}

save_json(list(
  case(by_glmmtmb, "cbpp", "incidence ~ factor(period) + (1 | herd)", family = "binomial", trials = "size"),
  case(by_glmmtmb, "cbpp", "incidence ~ factor(period) + (1 | herd)", family = "betabinomial", trials = "size"),
  case(by_glmmtmb, "cbpp", "incidence ~ period + offset(log(size)) + (period | herd)", family = "poisson"),
  case(by_glmmtmb, "arabidopsis", "total_fruits ~ factor(nutrient) * amd + (1 | reg / popu)", family = "negbin"),
  case(by_glmmtmb, "arabidopsis", "total_fruits ~ amd + (1 | popu) + (1 | nutrient:amd)", family = "negbin1"),
  case(by_glmmtmb, "bacteria", "present ~ trt + week + (1 | ID)", family = "binomial"),
  case(by_glmmtmb, "traffic", "y ~ limit + factor(year) + (1 | day)", family = "genpoisson"),
  case(by_glmmtmb, "quine", "Days ~ Eth + Age + Sex", family = "negbin", dispersion = "~ Eth + Lrn"),
  case(by_glmmtmb, "quine", "Days ~ Eth + Age + Sex", family = "zinb", dispersion = "~ Eth", zero = "~ 1"),
  case(by_glmmtmb, "quine", "Days ~ Eth + Age + Sex", family = "genpoisson"),
  case(by_geepack, "bacteria", "present ~ trt + week", family = "binomial", cluster = "ID",
       correlation = "exchangeable"),
  case(by_geepack, "bacteria", "present ~ trt + week", family = "poisson", cluster = "ID",
       correlation = "ar1", time = "week"),
  case(by_survey, "schools", "enroll ~ meals", weights = "pw", strata = "stype", cluster = "dnum"),
  case(by_survey, "schools", "enroll ~ meals", weights = "pw_awards", strata = "stype"),
  case(by_newey_west, "traffic", "y ~ limit", family = "poisson", se = "hac", time = "row", lags = 7)
), "tests/reference/other_more.json")
