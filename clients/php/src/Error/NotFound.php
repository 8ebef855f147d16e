<?php

declare(strict_types=1);

namespace Steelyard\Error;

/** 404. */
final class NotFound extends Problem
{
}
