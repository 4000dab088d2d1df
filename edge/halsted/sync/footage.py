"""Reduces the opening of a video to small grey pictures, and follows what moves in them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from halsted.errors import InputError
from halsted.sync.counter import Ints
from halsted.sync.motion import MAX_RATE_HZ, OPENING_S, Motion
from halsted.trial import Floats, VideoStream

Pictures = NDArray[np.float32]

_HEIGHT, _WIDTH = 72, 96
_NOISE = 2.0  # in squared grey levels
_PATCHES = 8
_PATCH_PX = (2.5, 4.5)  # standard deviations of the patches' round windows
_TRAVEL_PX = 30  # a match this far from where the patch was cut must be twice as good as one on the spot


@dataclass(frozen=True, eq=False)
class Footage:
    time_s: Floats
    pictures: NDArray[np.uint8]

    def outline(self) -> Motion:
        """Brightness, so blurred that it changes smoothly with position: enough to tell where a shake is."""
        rows, columns = _blur(_HEIGHT, 4)[4::9], _blur(_WIDTH, 4)[4::9].T
        return Motion(self.time_s, np.array([(rows @ each @ columns).ravel() for each in self.pictures]))

    def tracks(self, chosen: slice) -> list[Motion]:
        """Several tries at the path, in pixels, of what moves. Some follow nothing useful."""
        scene = _Scene(self.pictures[chosen])
        places = zip(scene.busiest(), cycle(_PATCH_PX))
        paths = [scene.follow(frame, place, radius_px) for (frame, place), radius_px in places]
        return [Motion(self.time_s[chosen], path) for path in (scene.centre_of_change(), *paths)]


def reduce_video(video: VideoStream) -> Footage:
    """Decodes the opening once. The result takes at most 40 MB, whatever the video's size and length."""
    if video.frames is None or not len(video):
        raise InputError("No video is stored, so there is nothing to compare the sensors with")
    count = int(np.searchsorted(video.time_s, video.time_s[0] + OPENING_S))
    stride = int(np.ceil(count / OPENING_S / MAX_RATE_HZ))
    pictures = np.empty((count // stride + 1, _HEIGHT, _WIDTH), np.uint8)
    shown: list[int] = []
    for index, frame in video.frames():
        if index >= count:
            break
        if index % stride == 0:
            pictures[len(shown)] = frame.reformat(_WIDTH, _HEIGHT, "gray", interpolation="AREA").to_ndarray()
            shown.append(index)
    if not shown:
        raise InputError("None of the video's first frames can be decoded")
    return Footage(video.time_s[shown], pictures[: len(shown)])


class _Scene:
    """Patches are centred on pixel (0, 0) and wrap round the edges, as the Fourier transforms do."""

    def __init__(self, pictures: NDArray[np.uint8]) -> None:
        self._pictures = _smoothed(pictures.astype(np.float32), 0.7)
        self._pictures -= self._pictures.mean(axis=(1, 2), keepdims=True)
        self._spectra = np.fft.rfft2(self._pictures)
        self._squared_spectra = np.fft.rfft2(self._pictures**2)
        self._novelty = (self._pictures - np.median(self._pictures[::3], axis=0)) ** 2

    def centre_of_change(self) -> Floats:
        """Follows a thing on a plain background even if it keeps changing its look, as a patch cannot."""
        change = self._novelty - np.median(self._novelty, axis=(1, 2), keepdims=True) - _NOISE
        weights = np.maximum(change, 1e-6)
        moments = [weights.sum(axis=2) @ np.arange(_HEIGHT), weights.sum(axis=1) @ np.arange(_WIDTH)]
        return np.asarray(np.column_stack(moments) / weights.sum(axis=(1, 2))[:, None])

    def busiest(self) -> Iterator[tuple[int, Ints]]:
        """Frames, and places in them that differ from the frames before and after, spread over both."""
        change = np.abs(np.diff(self._pictures, axis=0))
        moving = _smoothed(np.minimum(change[:-1], change[1:]), 3)
        interest = _smoothed(np.abs(np.diff(self._pictures, 2, axis=0)).mean(axis=0), 3)
        for _ in range(_PATCHES):
            frame, *place = np.unravel_index(np.argmax(moving * interest), moving.shape)
            yield int(frame) + 1, np.array(place)
            moving[max(0, frame - 1) : frame + 2] /= 2
            interest *= 1 - 0.2 * np.exp(-0.5 * _distances(np.array([place]), 8)[0])

    def follow(self, frame: int, place: Ints, radius_px: float) -> Floats:
        patch = np.roll(self._pictures[frame], -place, axis=(0, 1))
        track = self._find(patch, _window(radius_px), _distances(place[None], _TRAVEL_PX))
        # Held still by a rough track, the moving thing stays sharp and its surroundings do not. That gives a
        # better patch, and shows which of its pixels to trust.
        for _ in range(2):
            places = np.rint(track).astype(np.int64)
            every = range(0, len(track), 1 + len(track) // 50)
            held = np.array([np.roll(self._pictures[n], -places[n], axis=(0, 1)) for n in every])
            patch = np.median(held, axis=0)
            unrest = _smoothed(np.median((held - patch) ** 2, axis=0), 0.7)
            novelty = np.mean([np.roll(self._novelty[n], -places[n], axis=(0, 1)) for n in every], axis=0)
            moving = novelty / (novelty + 4 * unrest + _NOISE)
            weights = _window(1.5 * radius_px) * moving**2 / (unrest + 4 * _NOISE)
            around = sliding_window_view(np.pad(track, ((10, 10), (0, 0)), mode="reflect"), 21, axis=0)
            centres = np.median(around, axis=2)
            travel_px = 2 + 2.5 * np.percentile(np.hypot(*(track - centres).T), 75)
            track = self._find(patch, weights + 1e-12, _distances(centres, travel_px) ** 2)
        return track

    def _find(self, patch: Pictures, weights: Pictures, remoteness: Pictures) -> Floats:
        weights = weights / weights.sum()
        spectra = self._squared_spectra * np.fft.rfft2(weights).conj()
        spectra -= self._spectra * np.fft.rfft2(2 * weights * patch).conj()
        unlike = np.fft.irfft2(spectra).astype(np.float32, copy=False) + np.sum(weights * patch**2)
        return _lowest(unlike, (unlike + _NOISE) * (1 + remoteness))


def _lowest(unlike: Pictures, penalised: Pictures) -> Floats:
    """In each frame, the row and column of the best match, to a fraction of a pixel."""
    inner = penalised[:, 1:-1, 1:-1].reshape(len(unlike), -1)
    best = np.column_stack(np.unravel_index(inner.argmin(axis=1), (_HEIGHT - 2, _WIDTH - 2))) + 1
    around = np.arange(-1, 2)
    frames = np.arange(len(unlike))[:, None, None]
    for _ in range(2):  # the penalties choose the valley, and must not move its floor
        near = unlike[frames, best[:, 0, None, None] + around[:, None], best[:, 1, None, None] + around]
        best += np.column_stack(np.divmod(near.reshape(-1, 9).argmin(axis=1), 3)) - 1
        best = np.clip(best, 1, [_HEIGHT - 2, _WIDTH - 2])
    rows, columns = best[:, 0, None, None] + around[:, None], best[:, 1, None, None] + around
    near = unlike[np.arange(len(unlike))[:, None, None], rows, columns].astype(np.float64)
    slope = np.column_stack([near[:, 2, 1] - near[:, 0, 1], near[:, 1, 2] - near[:, 1, 0]]) / 2
    twist = (near[:, 0, 0] + near[:, 2, 2] - near[:, 0, 2] - near[:, 2, 0]) / 4
    bend = np.stack([near[:, :, 1] @ [1, -2, 1], twist, twist, near[:, 1] @ [1, -2, 1]], axis=1)
    step = np.linalg.pinv(bend.reshape(-1, 2, 2), 0.02) @ slope[:, :, None]
    return np.asarray(best - np.clip(step[:, :, 0], -1, 1))


def _distances(places: Floats | Ints, unit_px: float) -> Pictures:
    """For each place, every pixel's squared distance from it."""
    down = (np.arange(_HEIGHT) - places[:, :1]) / unit_px
    across = (np.arange(_WIDTH) - places[:, 1:]) / unit_px
    return np.asarray(down.astype(np.float32)[:, :, None] ** 2 + across.astype(np.float32)[:, None] ** 2)


def _window(radius_px: float) -> Pictures:
    centre = np.array([[_HEIGHT // 2, _WIDTH // 2]])
    return np.asarray(np.fft.ifftshift(np.exp(-0.5 * np.minimum(_distances(centre, radius_px)[0], 60))))


def _smoothed(pictures: Pictures, radius_px: float) -> Pictures:
    return _blur(_HEIGHT, radius_px) @ pictures @ _blur(_WIDTH, radius_px).T


def _blur(length: int, radius_px: float) -> Pictures:
    distance = (np.arange(length)[:, None] - np.arange(length)) / radius_px
    weights = np.exp(-0.5 * distance**2) * (np.abs(distance) < 4)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), dtype=np.float32)
