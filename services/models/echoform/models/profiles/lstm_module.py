"""The layers of `lstm` and `attention-lstm`."""

from torch import Tensor, nn

from echoform.contracts.model import Signature

from ..layers import Magnitude, Segments


class LstmModule(nn.Module):
    def __init__(self, profile: Signature, classes: int, width: int, layers: int, cells: int, attention: bool) -> None:
        super().__init__()
        self.steps = nn.Sequential(Magnitude(profile), Segments(cells), nn.Flatten(2))
        self.lstm = nn.LSTM(profile.shape[0] * cells, width, layers, batch_first=True)
        self.attention = nn.MultiheadAttention(width, num_heads=4, batch_first=True) if attention else None
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, classes))

    def forward(self, profiles: Tensor) -> Tensor:
        outputs, _ = self.lstm(self.steps(profiles))
        if self.attention is not None:
            # Asking for the weights avoids the flash kernel, whose bfloat16 backward pass is slow on a CPU.
            outputs = outputs + self.attention(outputs, outputs, outputs, need_weights=True)[0]
        logits: Tensor = self.head(outputs.mean(1))
        return logits
