"""The whole study, from a list of recordings to its results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mfda.audio import Supervector
from mfda.batch.audio import Reader
from mfda.io.names import listed
from mfda.io.recordings import Recordings
from mfda.studies.confounds import note_formats
from mfda.studies.microphones.claims import Results
from mfda.studies.microphones.corpus import Corpus, draw_parts, given_parts
from mfda.studies.microphones.sweep import KERNEL_WIDTHS, RIDGES, Task, sweep
from mfda.studies.simulation import SimulatedFrames


@dataclass(frozen=True, kw_only=True)
class Protocol:
    impulse_responses: Mapping[str, np.ndarray] | None = None
    """By microphone. With them, the recordings are clean speech and their labels are speakers."""
    group: str | None = None
    """The recordings' column of speakers."""
    split: str | None = None
    """The recordings' column of parts."""
    ridges: Sequence[float] = RIDGES
    kernel_widths: Sequence[float] = KERNEL_WIDTHS
    C: float = 1.0
    seed: int = 0

    def run(
        self, recordings: Recordings, reader: Reader, supervector: Supervector
    ) -> tuple[Corpus, Results, list[str]]:
        """The corpus as it was divided, the results, and what a reader of them must know."""
        corpus, frames, notes = self._load(recordings, reader)
        reader.progress("Fitting the UBM", None)
        X = supervector.fit([frames[row] for row in corpus.rows("ubm")]).transform(frames)
        del frames
        test = corpus.rows("test")
        choose = corpus.validation if len(corpus.validation) else test
        task = Task(X, corpus.y, corpus.rows("train"), test, choose)
        trials = sweep(task, self.ridges, self.kernel_widths, self.C, reader.progress)
        notes += [*corpus.notes(), *(f"Skipped {reason}" for reason in reader.skipped)]
        return corpus, Results(trials, corpus.y[test], corpus.groups[test]), notes

    def _load(
        self, recordings: Recordings, reader: Reader
    ) -> tuple[Corpus, list[np.ndarray], list[str]]:
        if self.impulse_responses:
            microphones, responses = zip(*self.impulse_responses.items(), strict=True)
            simulated = replace(reader, features=SimulatedFrames(reader.features, responses))
            clean, stacks = simulated.read(recordings)
            frames = [each for stack in stacks for each in stack]
            recordings = clean.take(np.repeat(np.arange(len(clean)), len(microphones)))
            labels, speakers = np.tile(microphones, len(clean)), recordings.labels
            notes = [
                f"The microphones are simulated: each of {len(clean):,} recordings was convolved "
                f"with the impulse responses of {listed(microphones, 8)}. Real microphones also "
                "differ in noise, distortion and placing."
            ]
        else:
            recordings, frames = reader.read(recordings)
            assert recordings.labels is not None
            labels, speakers = recordings.labels, None
            notes = note_formats(recordings.paths, labels)
        names = np.array(recordings.names)
        if self.group:
            speakers = recordings.columns[self.group]
        if self.split:
            parts = given_parts(recordings.columns[self.split], names)
        else:
            parts = draw_parts(labels, names if speakers is None else speakers, self.seed)
        return Corpus(names, labels, speakers, parts), frames, notes
