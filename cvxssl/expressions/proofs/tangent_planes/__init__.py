"""The bound from tangent planes at many points, which stands in where the local proof does not go through."""
