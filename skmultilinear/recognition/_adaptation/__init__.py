"""Learning new conditions, and scoring a probe by what is known of its own."""

from skmultilinear.recognition._adaptation._adaptation import Adaptation, conditioned
from skmultilinear.recognition._adaptation._batches import new_batch
from skmultilinear.recognition._adaptation._gate import TRAINED
from skmultilinear.recognition._adaptation._teaching import Trained
