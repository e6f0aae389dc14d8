"""Everything that a user can set, gathered from the tasks that read it."""

from typing import Any

from pydantic import Field, create_model

from ..artifacts.outcomes import InputError
from ..artifacts.params import Params
from ..tasks.communities.hypergraph import PathParams
from ..tasks.communities.params import CnnParams, CommunityParams
from ..tasks.context.lexicon import ContextParams
from ..tasks.crawl.platform import CrawlParams
from ..tasks.evaluate.params import EvaluationParams
from ..tasks.fusion.additive import MOST_VIEWS, Additive
from ..tasks.fusion.base import DEFAULT_FUSION, FusionParams
from ..tasks.fusion.decision import DecisionParams
from ..tasks.fusion.methods import BASELINES, DETECTORS, Method
from ..tasks.influence.network import CascadeParams, InfluenceParams
from ..tasks.influence.swarm import SwarmParams
from ..tasks.ingest.schema import DataParams
from ..tasks.inputs.settings import InputSettings
from ..tasks.label.labels import LabelParams
from ..tasks.starter.training.params import StarterTrainingParams
from ..tasks.views.base import View
from ..tasks.views.catalog import SETTINGS, VIEWS
from ..tasks.views.estimator import EstimatorParams, estimator_view

_NOT_OF_MODELS = """description labels verdicts verdict_log since data evaluation label
communities paths cnn cascade influence swarm context crawl part_mb train_starter"""


def _with_view_settings[S: Params](base: type[S]) -> type[S]:
    """Add the tables that the views declare in their own files."""
    tables: dict[str, Any] = {
        name: (type(table.default), Field(table.default, description=table.description))
        for name, table in sorted(SETTINGS.items())
    }
    return create_model(base.__name__, __base__=base, __module__=__name__, **tables)


@_with_view_settings
class Settings(InputSettings):
    description: str = ""
    """Shown at the top of the report and the summary."""
    method: str = "weave"
    """The detector: weave, huri, sairus or immense."""
    views: list[str] = []
    """Views to use in place of the method's own."""
    more_views: list[str] = []
    """Views to use besides the method's own."""
    estimators: dict[str, EstimatorParams] = {}
    """The views that a script has passed. riskweave fills this in."""
    aspects: str = Field("CRS", pattern="^[CRS]{1,3}$")
    """The kinds of view to use: Content, Relations, Space."""
    labels: str | None = None
    """A labels file to use in place of the dataset's own labels and post labels."""
    verdicts: str | None = None
    """A file of verdicts from the report, on top of the labels."""
    verdict_log: str | None = None
    """A verdict log that is not beside the data. One in the output folder is found by itself."""
    since: str | None = None
    """An earlier scoring's output folder, to say what changed."""
    data: DataParams = DataParams()
    """How the dataset's files are read."""
    fusion: FusionParams = DEFAULT_FUSION
    """The network that fuses the views of HURI, SAIRUS and IMMENSE."""
    decision: DecisionParams = DecisionParams()
    """Which accounts are flagged."""
    evaluation: EvaluationParams = EvaluationParams()
    """What `evaluate` compares, and how it splits the users."""
    label: LabelParams = LabelParams()
    """The rules of `label`."""
    communities: CommunityParams = CommunityParams()
    """How communities are found."""
    paths: PathParams = PathParams()
    """The relevant paths between users in the hypergraph."""
    cnn: CnnParams = CnnParams()
    """The convolutional network that infers known groups."""
    cascade: CascadeParams = CascadeParams()
    """How a message spreads."""
    influence: InfluenceParams = InfluenceParams()
    """How influencers are chosen."""
    swarm: SwarmParams = SwarmParams()
    """The particle swarm of the methods `pso` and `memetic`."""
    context: ContextParams = ContextParams()
    """The criteria and the social personality graph."""
    crawl: CrawlParams = CrawlParams()
    """What a crawl collects."""
    train_starter: StarterTrainingParams = StarterTrainingParams()
    """How `train-starter` trains."""

    def chosen_method(self) -> Method:
        """A detector, or a single view, whose order the additive fusion keeps and calibrates."""
        if self.method in DETECTORS:
            return DETECTORS[self.method]
        if not (single := self._known_views().get(self.method)):
            names = ", ".join([*DETECTORS, *BASELINES])
            raise InputError(f"there is no method {self.method!r}: choose from {names}")
        return Method([single.name], Additive, single.inductive, single.description)

    def chosen_views(self) -> dict[str, View]:
        known, names = self._known_views(), self.chosen_method().views
        names = [*(self.views or names), *self.more_views]
        if unknown := set(names) - known.keys():
            raise InputError(f"there is no view {min(unknown)!r}: choose from {', '.join(known)}")
        wanted = (known[name] for name in names if name != "meaning" or self.encoder.model)
        chosen = {view.name: view for view in wanted if view.aspect in self.aspects}
        if len(chosen) > MOST_VIEWS:
            raise InputError(f"at most {MOST_VIEWS} views can be fused, not {len(chosen)}")
        return chosen

    def of_model(self) -> dict[str, Any]:
        """The settings that a saved model keeps: none about particular files or one review."""
        passing = dict.fromkeys(_NOT_OF_MODELS.split(), True)
        within = {
            "coordination": {"all_pairs"},
            "decision": {"review_budget"},
            "word2vec": {"pretrained"},
        }
        return self.model_dump(mode="json", exclude={**passing, **within})

    def _known_views(self) -> dict[str, View]:
        if taken := self.estimators.keys() & {*VIEWS, *DETECTORS}:
            raise InputError(f"riskweave has a view or method {min(taken)!r}: choose another name")
        return VIEWS | {name: estimator_view(name, own) for name, own in self.estimators.items()}


DEFAULTS = Settings()
