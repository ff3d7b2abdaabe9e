"""Learn an object from one picture and find its outline and pose in camera frames."""

from pkgutil import extend_path

# The generated msg and srv modules live in the install space, which a checkout would hide.
__path__ = extend_path(__path__, __name__)
