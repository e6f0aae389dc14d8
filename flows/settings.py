"""Everything that a user can set, gathered from the stages that read it."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from riskweave.artifacts.outcomes import InputError
from riskweave.artifacts.params import Params
from riskweave.tasks.communities.hypergraph import PathParams
from riskweave.tasks.communities.params import CnnParams, CommunityParams
from riskweave.tasks.context.lexicon import ContextParams
from riskweave.tasks.crawl.platform import CrawlParams
from riskweave.tasks.detect.boosting import BoostingParams
from riskweave.tasks.detect.decision import DecisionParams
from riskweave.tasks.detect.folds import FEWEST_FOLDS
from riskweave.tasks.detect.forest import ForestParams, TreeParams
from riskweave.tasks.detect.fusion import FusionParams
from riskweave.tasks.detect.perceptron import TrainingParams
from riskweave.tasks.detect.sage import SageParams
from riskweave.tasks.detect.terms import TermParams
from riskweave.tasks.evaluate.params import EvaluationParams
from riskweave.tasks.influence.network import CascadeParams, InfluenceParams
from riskweave.tasks.influence.swarm import SwarmParams
from riskweave.tasks.ingest.schema import DataParams
from riskweave.tasks.ingest.streams import read_text
from riskweave.tasks.label.labels import LabelParams
from riskweave.tasks.spatial.graph import SpatialParams
from riskweave.tasks.text.encoder import EncoderParams
from riskweave.tasks.text.stems import TextParams
from riskweave.tasks.text.word2vec import Word2VecParams
from riskweave.tasks.topology.reduction import ReductionParams

SETTINGS_FILE = "riskweave.toml"
_NOT_OF_MODELS = """description labels verdicts since data evaluation label communities paths cnn
cascade influence swarm context crawl part_mb"""


class Settings(Params):
    description: str = ""
    """Shown at the top of the report and the summary."""
    method: str = "weave"
    views: list[str] = Field([], max_length=12)
    """Views to use in place of the method's own."""
    aspects: str = Field("CRS", pattern="^[CRS]{1,3}$")
    """The views to use: Content, Relations, Space."""
    seed: int = Field(0, ge=0, lt=2**32)
    folds: int = Field(5, ge=FEWEST_FOLDS, le=20)
    labels: str | None = None
    """A labels file to use in place of the dataset's own."""
    verdicts: str | None = None
    """A file of verdicts from the report, on top of the labels."""
    since: str | None = None
    """An earlier scoring's output folder, to say what changed."""
    part_mb: float = Field(64, ge=0.01)
    """A dataset of more than twice this many megabytes is worked on in parts of this size."""
    data: DataParams = DataParams()
    text: TextParams = TextParams()
    terms: TermParams = TermParams()
    words: TermParams = TermParams(freedom=10, leaning=False)
    """Plain TF-IDF, so that this view errs otherwise than the one of single posts."""
    encoder: EncoderParams = EncoderParams()
    boosting: BoostingParams = BoostingParams()
    word2vec: Word2VecParams = Word2VecParams()
    reduction: ReductionParams = ReductionParams()
    spatial: SpatialParams = SpatialParams()
    autoencoder: TrainingParams = TrainingParams()
    sage: SageParams = SageParams()
    tree: TreeParams = TreeParams()
    forest: ForestParams = ForestParams()
    fusion: FusionParams = FusionParams()
    decision: DecisionParams = DecisionParams()
    evaluation: EvaluationParams = EvaluationParams()
    label: LabelParams = LabelParams()
    communities: CommunityParams = CommunityParams()
    paths: PathParams = PathParams()
    cnn: CnnParams = CnnParams()
    cascade: CascadeParams = CascadeParams()
    influence: InfluenceParams = InfluenceParams()
    swarm: SwarmParams = SwarmParams()
    context: ContextParams = ContextParams()
    crawl: CrawlParams = CrawlParams()

    def of_model(self) -> dict[str, Any]:
        """The settings that a saved model keeps: none about particular files or one review."""
        passing = dict.fromkeys(_NOT_OF_MODELS.split(), True)
        return self.model_dump(mode="json", exclude={**passing, "decision": {"review_budget"}})


def read_settings(path: Path) -> dict[str, Any]:
    try:
        return parse_settings(read_text(path), str(path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def parse_settings(text: str, origin: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{origin}: {error}") from error


def change_settings(settings: Settings, *changes: Mapping[str, Any]) -> Settings:
    """Keys may be nested or dotted: ``{"fusion": {"hidden": 5}}`` or ``{"fusion.hidden": 5}``."""
    # A crawl inherits what is not asked for, so it must know what was, even if that is the default.
    values = settings.model_dump() | {"crawl": settings.crawl.model_dump(exclude_unset=True)}
    for change in changes:
        _merge(values, change)
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        why = "there is no such setting" if first["type"] == "extra_forbidden" else first["msg"]
        raise InputError(f"setting {'.'.join(map(str, first['loc']))}: {why}") from None


def _merge(values: dict[str, Any], change: Mapping[str, Any]) -> None:
    for key, value in change.items():
        name, _, rest = key.partition(".")
        if name == "grid":  # its keys are dotted settings themselves
            values[name] = values.get(name, {}) | {rest: value} if rest else value
        elif rest or isinstance(value, Mapping):
            if not isinstance(values.get(name), dict):
                values[name] = {}
            _merge(values[name], {rest: value} if rest else value)
        else:
            values[name] = value
