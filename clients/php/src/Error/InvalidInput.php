<?php

declare(strict_types=1);

namespace Steelyard\Error;

/** 422: `errors` lists every bad field. */
final class InvalidInput extends Problem
{
}
