# Rates by epitools, and split follow-up by survival and Epi. Run from the repository root.
suppressMessages({library(epitools); library(survival); library(Epi); library(jsonlite)})

read <- function(name) read.csv(file.path("datasets", paste0(name, ".csv")))
claims <- read("car_claims")
ships <- read("ships")
melanoma <- read("melanoma")
doctors <- read("doll_hill")
chains <- subset(read("light_chains"), days > 0)
chains$years <- chains$days / 365.25

key <- function(data, columns) do.call(paste, c(data[columns], sep = "|"))

crude <- function(name, data, events, exposure, by, level) {
  x <- tapply(data[[events]], key(data, by), sum)
  t <- tapply(data[[exposure]], key(data, by), sum)
  # pois.exact finds its limits by a coarse search, so poisson.test supplies the digits.
  limits <- mapply(function(x, t) poisson.test(x, t, conf.level = level)$conf.int, x, t)
  coarse <- pois.exact(as.vector(x), as.vector(t), level)
  stopifnot(isTRUE(all.equal(coarse$upper, unname(limits[2, ]), tolerance = 1e-4)))
  list(data = name, events = events, args = list(exposure = exposure, by = I(by), level = level),
       group = names(x), estimate = coarse$rate, conf_low = limits[1, ], conf_high = limits[2, ])
}

direct <- function(name, data, events, exposure, by, over, level, standard = NULL) {
  x <- tapply(data[[events]], list(key(data, by), key(data, over)), sum)
  t <- tapply(data[[exposure]], list(key(data, by), key(data, over)), sum)
  sizes <- if (is.null(standard)) colSums(t) else unlist(standard)[colnames(t)]
  found <- sapply(rownames(x), function(g) {
    ageadjust.direct(x[g, ], t[g, ], stdpop = sizes, conf.level = level)
  })
  args <- list(exposure = exposure, by = I(by), standardize = I(over), level = level)
  args$standard <- standard
  list(data = name, events = events, args = args, group = rownames(x), crude = found[1, ],
       estimate = found[2, ], conf_low = found[3, ], conf_high = found[4, ])
}

bands <- list("35-44" = 14, "45-54" = 14, "55-64" = 12.5, "65-74" = 10.5, "75-84" = 6.5)
rates <- list(
  crude("doll_hill", doctors, "deaths", "person_years", "smoker", 0.95),
  crude("melanoma", melanoma, "deaths", "expected", "nation", 0.95),
  crude("car_claims", claims, "claims", "years", c("body", "sex"), 0.9),
  crude("ships", ships, "incidents", "months", c("type", "period"), 0.99),
  direct("doll_hill", doctors, "deaths", "person_years", "smoker", "age", 0.95),
  direct("doll_hill", doctors, "deaths", "person_years", "smoker", "age", 0.95, bands),
  direct("car_claims", claims, "claims", "years", "area", c("age_band", "sex"), 0.95),
  direct("car_claims", claims, "claims", "years", c("area", "sex"), "car_age", 0.8),
  direct("ships", ships, "incidents", "months", "type", "period", 0.99)
)

totals <- function(events, time, ...) {
  found <- aggregate(cbind(events, time, rows = 1), list(...), sum)
  found[do.call(order, unname(found[seq_along(list(...))])), ]
}
chains$top <- chains$flc_decile == 10
yearly <- survSplit(Surv(years, died) ~ ., chains, cut = 1:14, episode = "band")
fit <- glm(died ~ top + age + sex + factor(band) + offset(log(years - tstart)), poisson, yearly)
by_age <- survSplit(Surv(age, exit, died) ~ ., transform(chains, exit = age + years),
                    cut = c(60, 70, 85), episode = "band")
lexis <- Lexis(entry = list(since = 0, attained = age), duration = years, exit.status = died,
               entry.status = 0, data = chains, notes = FALSE)
lexis <- splitLexis(splitLexis(lexis, seq(0, 20, 4), "since"), seq(50, 120, 10), "attained")

splits <- list(
  yearly = totals(yearly$died, yearly$years - yearly$tstart, band = yearly$band),
  top_decile = exp(coef(fit)[["topTRUE"]]),
  by_age = totals(by_age$died, by_age$exit - by_age$age, band = by_age$band),
  lexis = totals(lexis$lex.Xst, lexis$lex.dur, since = timeBand(lexis, "since", "left"),
                 attained = timeBand(lexis, "attained", "left"))
)
write_json(list(rates = rates, splits = splits), "tests/reference/r_rates.json",
           auto_unbox = TRUE, digits = I(12), dataframe = "columns")
