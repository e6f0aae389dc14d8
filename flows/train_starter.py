"""Training a starter model.

corpora ─ harmless versions ─┬─ sample ─ English encoder
                             ├─ sample ─ multilingual encoder
                             └─ fast model, lexicon
"""

from pathlib import Path

from ..tasks.inputs.inputs import model_source
from ..tasks.starter.model import StarterModel
from ..tasks.starter.training.augment import add_harmless_versions
from ..tasks.starter.training.corpora import find_corpora, read_corpora
from ..tasks.starter.training.encoders import train_english, train_multilingual
from ..tasks.starter.training.fast import collect_lexicon, train_fast
from ..tasks.starter.training.sampling import sample_english, sample_multilingual
from .jobs.decorator import flow
from .jobs.perform import Outcome
from .settings import DEFAULTS, Settings


@flow
def train_starter(dataset: str, out: str, settings: Settings = DEFAULTS) -> Outcome:
    """`dataset` is the folder of corpora."""
    params, seed = settings.train_starter, settings.seed
    corpora = read_corpora.submit(find_corpora(Path(dataset), params), params.leave_out, seed)
    posts = add_harmless_versions.submit(corpora, seed)
    english = train_english.submit(
        sample_english.submit(posts, params.english_posts, seed),
        params,
        model_source(params.english) or "",
        seed,
    )
    multilingual = train_multilingual.submit(
        sample_multilingual.submit(posts, params.multilingual_posts, seed),
        params,
        model_source(params.multilingual) or "",
        seed,
    )
    lexicon, fast = collect_lexicon.submit(posts), train_fast.submit(posts, seed)
    model = StarterModel(lexicon.result(), fast.result(), english.result(), multilingual.result())
    note = f"to use this model, pass --set starter.model={out}"
    return Outcome({"description": settings.description, "notes": [note]}, dict(model.files()))
