# Writes other_data/*.csv and other_fits.json. Run from the repository root.
source("tests/reference/common.R")

tables <- list(
  quine = package_data("quine", "MASS"),
  insurance = package_data("Insurance", "MASS"),
  warpbreaks = package_data("warpbreaks", "datasets"),
  seatbelts = cbind(package_data("Seatbelts", "datasets"), year = rep(1969:1984, each = 12), month = 1:12),
  cloth = package_data("cloth", "boot"),
  recreation = package_data("RecreationDemand", "AER"),
  affairs = package_data("Affairs", "AER"),
  grouse_ticks = package_data("grouseticks", "lme4")[c("TICKS", "HEIGHT", "YEAR")])
path <- function(name) paste0("tests/reference/other_data/", name, ".csv")
for (name in names(tables)) write.csv(tables[[name]], path(name), row.names = FALSE)

fits <- function(name, families, formula, zero = NULL) {
  lapply(families, function(family) fit_entry(name, read_table(path(name)), formula, family, zero))
}
one_part <- FAMILIES[1:4]
two_part <- FAMILIES[5:8]
truncated <- FAMILIES[9:10]
entries <- c(
  fits("quine", c(one_part, two_part), "Days ~ Eth + Sex + Age + Lrn", "~ Eth"),
  fits("insurance", one_part[1:2], "Claims ~ C(District) + Group + Age + offset(log(Holders))"),
  fits("insurance", "negbin", "Claims ~ Group + offset(log(Holders))"),
  fits("warpbreaks", c("poisson", "negbin1", truncated), "breaks ~ wool * tension"),
  fits("seatbelts", one_part, "drivers ~ law + kms + PetrolPrice + year + I(year^2) + C(month)"),
  fits("cloth", c("quasipoisson", "negbin", truncated), "y ~ 1 + offset(log(x))"),
  fits("recreation", c("poisson", "negbin", two_part),
       "trips ~ quality + ski + income + userfee + costC + costS + costH", "~ quality + income"),
  fits("affairs", c("negbin1", two_part), "affairs ~ ns(age, 3) + yearsmarried + religiousness + rating",
       "~ age + yearsmarried + religiousness + rating"),
  fits("grouse_ticks", c("negbin", "negbin1", "zip", "hurdle_negbin"), "TICKS ~ C(YEAR) * HEIGHT", "~ HEIGHT"))
irregular <- Filter(function(e) isTRUE(e$irregular), entries)
if (length(irregular)) stop("irregular: ", toString(sapply(irregular, `[[`, "id")))
save_json(number_ids(entries), "tests/reference/other_fits.json")
