"""The Grafana dashboard, built with Grafana's own SDK.

A leader that is cut off goes on exporting findings for a while beside its successor. So every query takes the `max`
over replicas before it adds anything up.
"""

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.common import BigValueColorMode, BigValueGraphMode
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from kubevitals.model.report import Health

SOURCE = model.DataSourceRef("prometheus", "${datasource}")
CHOSEN = 'namespace=~"$namespace"'
# Zero only while some replica exports findings. An operator that is away must not look like a healthy cluster.
OR_ZERO = "or 0 * max(kubevitals_finding_series_omitted)"
LEADER = "and on (job, instance) kubevitals_leader == 1"
COLOURS = {"Failing": "red", "critical": "red", "Degraded": "orange", "warning": "orange", "Progressing": "blue"}


def subjects(health: str) -> str:
    return f'max by (namespace, kind, health) (kubevitals_subjects{{{CHOSEN}, health=~"{health}"}})'


def root_causes(severity: str) -> str:
    return f'max by (namespace, check, severity) (kubevitals_findings{{{CHOSEN}, root="true", severity="{severity}"}})'


def query(expression: str, name: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(SOURCE).expr(expression).ref_id(name)


def number(title: str, description: str, expression: str, *colours: str, unit: str = "none") -> stat.Panel:
    """`colours` are for 0, 1, 2 and so on; the last one holds from there up."""
    steps = [model.Threshold(value or None, colour) for value, colour in enumerate(colours)]
    return (
        stat.Panel()
        .title(title)
        .description(description)
        .datasource(SOURCE)
        .with_target(query(expression, "A").instant())
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
        .color_mode(BigValueColorMode.VALUE)
        .graph_mode(BigValueGraphMode.NONE)
        .mappings([model.SpecialValueMap(_no_data())])
        .unit(unit)
        .span(4)
        .height(4)
    )


def _no_data() -> model.DashboardSpecialValueMapOptions:
    """Without this, a missing value would take the colour of zero."""
    result = model.ValueMappingResult(text="No data", color="text")
    return model.DashboardSpecialValueMapOptions(model.SpecialValueMatch.NULL_AND_NAN, result)


def rows(title: str, description: str, labels: list[str], columns: dict[str, str], first_by: str) -> table.Panel:
    """A table with a row for each set of `labels`, and a column for each query in `columns`."""
    values = {(f"Value #{name}" if len(columns) > 1 else "Value"): name for name in columns}
    layout = {
        "excludeByName": {"Time": True},
        "indexByName": {name: index for index, name in enumerate([*labels, *values])},
        "renameByName": {label: label.capitalize() for label in labels} | values,
    }
    return (
        table.Panel()
        .title(title)
        .description(description)
        .datasource(SOURCE)
        .targets([query(each, name).instant().format(PromQueryFormat.TABLE) for name, each in columns.items()])
        .with_transformation(model.DataTransformerConfig("merge", options={}))
        .with_transformation(model.DataTransformerConfig("organize", options=layout))
        .sort_by([common.TableSortByFieldState().display_name(first_by).desc(True)])
        .span(24)
        .height(9)
    )


def trend(title: str, description: str, lines: dict[str, str]) -> timeseries.Panel:
    panel = timeseries.Panel().title(title).description(description).datasource(SOURCE).min(0).span(12).height(8)
    for name, expression in lines.items():
        panel.with_target(query(expression, name).range().legend_format(name))
        if name in COLOURS:
            colour = model.DynamicConfigValue("color", {"mode": "fixed", "fixedColor": COLOURS[name]})
            panel.override_by_name(name, [colour])
    return panel


def _total(series: str) -> str:
    return f"sum({series}) {OR_ZERO}"


def _headline() -> list[stat.Panel]:
    silenced = f"max by (namespace, check) (kubevitals_findings_silenced{{{CHOSEN}}})"
    return [
        number("Critical causes", "Symptoms are not counted.", _total(root_causes("critical")), "green", "red"),
        number("Warning causes", "Symptoms are not counted.", _total(root_causes("warning")), "green", "orange"),
        number("Failing", "Subjects that do not serve, or block others.", _total(subjects("Failing")), "green", "red"),
        number("Degraded", "Subjects with a warning.", _total(subjects("Degraded")), "green", "orange"),
        number("Healthy", "Workloads with nothing wrong.", _total(subjects("Healthy")), "text"),
        number("Silenced", "Findings that a policy or an annotation keeps out.", _total(silenced), "text"),
    ]


def _causes_now() -> table.Panel:
    labels = ["severity", "namespace", "kind", "name", "check"]
    since = f'kubevitals_finding_since_timestamp_seconds{{{CHOSEN}, root="true"}}'
    ages = {"Age": f"sort_desc(max by ({', '.join(labels)}) (time() - {since}))"}
    help_text = "For the field, who changed it and the fix: kubevitals why KIND/NAME -n NAMESPACE"
    panel = rows("Root causes, oldest first", help_text, labels, ages, first_by="Age")
    return panel.override_by_name("Age", [model.DynamicConfigValue("unit", "s")])


def _namespaces() -> table.Panel:
    counts = {health.value: f"sum by (namespace) ({subjects(health.value)})" for health in Health}
    help_text = "The row with no namespace is for cluster-scoped objects."
    return rows("Subjects by namespace", help_text, ["namespace"], counts, first_by="Failing").no_value("-")


def _trends() -> list[timeseries.Panel]:
    causes = {severity: _total(root_causes(severity)) for severity in ("critical", "warning")}
    unwell = {health: _total(subjects(health)) for health in ("Failing", "Degraded", "Progressing", "Unknown")}
    return [
        trend("Root causes", "By severity.", causes).decimals(0),
        trend("Subjects that are not healthy", "Symptoms are counted too.", unwell).decimals(0),
    ]


def _operator() -> list[stat.Panel | table.Panel | timeseries.Panel]:
    delays = "sum by (le) (rate(kubevitals_diagnosis_delay_seconds_bucket[$__rate_interval]))"
    failures = {
        "Report writes": 'sum(rate(kubevitals_report_writes_total{result="error"}[$__rate_interval]))',
        "Watches": "max(sum by (instance) (rate(kubevitals_watch_restarts_total[$__rate_interval])))",
        "Checks": "max(sum by (instance) (rate(kubevitals_check_errors_total[$__rate_interval])))",
    }
    gaps = f"max by (group, kind) (1 - kubevitals_kind_synced {LEADER})"
    leading = "min(max by (job) (kubevitals_leader)) or vector(0)"
    pending = f"sum(kubevitals_report_writes_pending {LEADER})"
    delay = f"histogram_quantile(0.99, {delays})"
    omitted = "max(kubevitals_finding_series_omitted)"
    replicas = "count(kubevitals_leader) or vector(0)"
    gaps_help = "Forbidden or stale. The report named cluster says which, and kubevitals rbac prints the missing role."
    return [
        number("Leader", "With 0, nothing above is current.", leading, "red", "green"),
        number("Replicas", "Those that are scraped.", replicas, "red", "orange", "green"),
        number("Kinds not covered", "Checks that need them are silent.", f"sum({gaps})", "green", "orange"),
        number("Reports waiting", "Worked out, but not yet written.", pending, "text"),
        number("Diagnosis delay", "99th percentile, from a change to its verdict.", delay, "text", unit="s"),
        number("Findings left out", "Those beyond the cap on series, in the table above.", omitted, "green", "orange"),
        rows("Gaps in coverage", gaps_help, ["group", "kind"], {"Gap": f"{gaps} > 0"}, "Kind").span(12).height(8),
        trend("Failures a second", "Of the operator itself.", {k: f"{v} {OR_ZERO}" for k, v in failures.items()}),
    ]


def dashboard_json() -> str:
    namespace = (
        dashboard.QueryVariable("namespace")
        .label("Namespace")
        .datasource(SOURCE)
        .query("label_values(kubevitals_subjects, namespace)")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
        .multi(True)
        .include_all(True)
        .all_value(".*")  # It also matches the empty namespace of cluster-scoped objects.
        .current(model.VariableOption(True, "All", "$__all"))
    )
    board = (
        dashboard.Dashboard("kubevitals")
        .uid("kubevitals")
        .tags(["kubernetes", "kubevitals"])
        .time("now-6h", "now")
        .refresh("30s")
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(namespace)
    )
    sections = {
        "Is anything broken?": _headline(),
        "Root causes now": [_causes_now()],
        "Health by namespace": [_namespaces()],
        "Trend": _trends(),
        "Is kubevitals current and complete?": _operator(),
    }
    for title, panels in sections.items():
        board.with_row(dashboard.Row(title))
        for panel in panels:
            board.with_panel(panel)
    built = board.build()
    for identifier, panel in enumerate(built.panels, start=1):
        panel.id_val = identifier
    return JSONEncoder(sort_keys=True, indent=2).encode(built) + "\n"
