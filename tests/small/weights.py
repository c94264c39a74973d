import torch


def unsettled(model):
    """Fresh biases are zero and fresh gains are one, which would hide a mistake in either."""
    for weight in model.requires_grad_(False).parameters():
        if weight.ndim == 1:
            weight += 0.2 * torch.randn_like(weight)
    return model.eval()
