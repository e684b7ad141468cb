"""A stand-in engine whose mistakes can be scripted, for testing the workflows around it."""

import numpy as np

from uhdseg.masks import Masks
from uhdseg.step import LabelledPoints, ObjectState, State, Step


class ColourEngine:
    """An object is every pixel near the colour that it had in its label.

    `flaw(age, mask, confidence)` may spoil an object's answer, `age` frames after its label.
    """

    def __init__(self, calls, flaw=None):
        self.calls, self.flaw = calls, flaw
        self.colours, self.ages = {}, {}

    def label(self, frame, label, neighbours=()):
        self.calls.append(("label", label.frame, len(neighbours)))
        rgb = frame.rgb()
        for key in label.masks.ids if label.masks else ():
            self.colours[key] = np.median(rgb[label.masks.to_array() == key], axis=0)
        for key, prompt in label.prompts.items():
            x, y = prompt.points[0] if prompt.points else np.reshape(prompt.box, (2, 2)).mean(axis=0)
            self.colours[key] = rgb[int(y), int(x)].astype(float)
        self.ages |= dict.fromkeys(label.present, -1)
        for key in label.absent:
            self.colours.pop(key, None)
        step = self._find(rgb)
        return Step(
            step.masks, {**step.objects, **dict.fromkeys(label.present, ObjectState(State.LABELLED, 1))}, step.points
        )

    def step(self, frame):
        self.calls.append(("step",))
        return self._find(frame.rgb())

    def _find(self, rgb):
        ids, objects = np.zeros(rgb.shape[:2], np.uint8), {}
        for key, colour in self.colours.items():
            self.ages[key] += 1
            mask, confidence = np.linalg.norm(rgb - colour, axis=2) < 100, 0.9
            if self.flaw and self.ages[key]:
                mask, confidence = self.flaw(self.ages[key], mask, confidence)
            ids[mask] = key
            state = State.LOST if not mask.any() else State.TRACKED if confidence > 0.5 else State.UNCERTAIN
            objects[key] = ObjectState(state, confidence * mask.any())
        count = len(objects)
        places, labels = np.ones((count, 2), np.float32), np.array(list(objects), np.uint8)
        points = LabelledPoints(np.arange(count), places, places, labels, places[:, 0], np.ones(count, np.uint8))
        return Step(Masks.from_array(ids), objects, points)

    def snapshot(self):
        return {"objects": np.array([[key, self.ages[key], *colour] for key, colour in self.colours.items()])}

    def restore(self, snapshot, frame):
        for key, age, *colour in snapshot["objects"]:
            self.ages[int(key)], self.colours[int(key)] = int(age), np.array(colour)
