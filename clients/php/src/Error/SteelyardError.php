<?php

declare(strict_types=1);

namespace Steelyard\Error;

/** Every error of this package. */
class SteelyardError extends \RuntimeException
{
}
