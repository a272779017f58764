"""Options that several commands share."""

from typing import Annotated

from cyclopts import Parameter

Flag = Annotated[bool, Parameter(negative=(), show_default=False)]
Force = Annotated[Flag, Parameter(help="Replace earlier output of the same name.")]
